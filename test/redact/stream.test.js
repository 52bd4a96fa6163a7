import { Readable } from "node:stream";
import { text as readText } from "node:stream/consumers";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { redactingTransform } from "../../src/lib/redact/body.ts";
import { Redactor } from "../../src/lib/redact/redactor.ts";
import {
  JWT,
  KEYED,
  NOT_SECRETS,
  ORDINARY,
  PRIVATE_KEY,
  R,
  VENDOR_KEYS,
} from "../support/redaction-samples.js";

const RUNS = { seed: 20270102, numRuns: 1500 };
const SECRET = "n0t/4+re%al\\one";
const redactor = new Redactor([`Bearer ${SECRET}`]);

const fragment = fc.oneof(
  fc.constantFrom(...KEYED.map((template) => template.replaceAll("§", "hunter2")), ...ORDINARY),
  fc.constantFrom(...KEYED.map((template) => template.replaceAll("§", "k8Rw2xQz7LmP0vTn")), ...NOT_SECRETS),
  fc.constantFrom(SECRET.slice(1), SECRET.slice(0, -1), "?jwt=", "k8Rw2xQz".repeat(62)),
  fc.constantFrom(JWT, PRIVATE_KEY, PRIVATE_KEY.slice(0, 50), ...VENDOR_KEYS, "x".repeat(250)),
  fc.constantFrom(SECRET, SECRET.slice(0, 7), encodeURIComponent(SECRET), btoa(SECRET), btoa(`a${SECRET}`)),
  fc.constantFrom(
    "password",
    "token",
    "password: ",
    "token=",
    '"secret":',
    "Bearer ",
    "<token>",
    "</",
    "://a:",
  ),
  fc.constantFrom(..."\"'\\\n\0 :=,[]{}&@.-1aé", "\\u00", "12345678"),
  fc.constantFrom(..."\"'\\ :"),
);
const text = fc.array(fragment, { maxLength: 12 }).map((fragments) => fragments.join(""));

function inChunks(body, bytes, sizes) {
  const output = [];
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const size = sizes[turn % sizes.length];
    output.push(body.push(bytes.subarray(at, at + size)));
    at += size;
  }
  return Buffer.concat([...output, body.end()]).toString("latin1");
}

test("any chunking gives the same output, and never the secret", async () => {
  const sizes = fc.oneof(fc.constant([1]), fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 }));
  const type = fc.constantFrom("application/json", "image/png", undefined);
  const property = fc.property(text, fc.boolean(), sizes, type, (plain, asJson, sizes, type) => {
    const bytes = Buffer.from(asJson ? JSON.stringify({ password: [plain], plain }) : plain);
    const whole = redactor.body(type).end(bytes).toString("latin1");
    expect(inChunks(redactor.body(type), bytes, sizes)).toBe(whole);
    for (const form of [SECRET, JSON.stringify(SECRET).slice(1, -1), btoa(SECRET)])
      expect(whole).not.toContain(form);
  });
  await fc.assert(property, RUNS);
});

test("JSON stays valid", async () => {
  const leaf = fc.oneof(text, text.map(JSON.stringify), fc.double(), fc.boolean());
  const key = fc.oneof(fc.constantFrom("password", "token", "a"), text);
  const document = fc.dictionary(key, fc.oneof(leaf, fc.array(leaf, { maxLength: 3 })), { maxKeys: 4 });
  const property = fc.property(document, fc.constantFrom(0, 2), fc.boolean(), (value, indent, nested) => {
    const json = JSON.stringify(value, null, indent);
    JSON.parse(redactor.text(nested ? JSON.stringify({ json }) : json));
  });
  await fc.assert(property, RUNS);
});

test.each(['data: {"text":"n0t"}\n\n', 'data: {"token":"a"}\n\n', "data: token: s\n\n", '{"a":"sk-"}\n'])(
  "the event %j is passed on at once",
  (event) =>
    expect(String(redactor.body("text/event-stream").push(Buffer.from(event)))).toBe(redactor.text(event)),
);

test("only a possible start is held back, and an endless value is not held at all", () => {
  const body = redactor.body("text/plain");
  expect(String(body.push(Buffer.from("so n0t/")))).toBe("so ");
  expect(String(body.push(Buffer.from(`! {"secret":"${"k8Rw2xQz".repeat(80)}`)))).toBe(
    `n0t/! {"secret":"${R}`,
  );
  expect(body.push(Buffer.alloc(1 << 20, "x"))).toHaveLength(0);
  expect(String(body.end(Buffer.from('"}')))).toBe('"}');
});

test.each([
  ["application/pdf", "%PDF"],
  ["application/octet-stream", "PK\0"],
  [undefined, "\0"],
])("in a binary body (%s) only the attached secret is sought", (type, magic) => {
  const file = (secret) => Buffer.from(`${magic} password=hunter2 ${JWT} ${secret}`);
  expect(redactor.body(type).end(file(SECRET))).toEqual(file(R));
});

describe("R2 a long piece of the attached secret", () => {
  const prefix = "sk-ant-api03-";
  const rest = "Zq7/Lm2+Xv9RtK4wPb8NcY3hJd6FgS1aUe5oWi0T";
  const attached = new Redactor([`Bearer ${prefix}${rest}`]).attachedOnly();

  test("R2 is hidden wherever it starts and ends, and however the stream is cut", async () => {
    const span = fc.tuple(fc.nat(rest.length - 12), fc.integer({ min: 12, max: rest.length }));
    const sizes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });
    const property = fc.property(span, fc.nat(20), sizes, ([start, length], indent, sizes) => {
      const around = (piece) => Buffer.from(`${" ".repeat(indent)}${piece}… is wrong`);
      const body = attached.body("text/plain");
      expect(inChunks(body, around(rest.slice(start, start + length)), sizes)).toBe(
        around(R).toString("latin1"),
      );
      expect(body.altered).toBe(true);
    });
    await fc.assert(property, RUNS);
  });

  test.each([
    ["base64", btoa],
    ["hex", (text) => Buffer.from(text).toString("hex")],
    ["percent-encoding", encodeURIComponent],
    ["JSON", (text) => text.replaceAll("/", "\\/")],
  ])("R2 is hidden in %s", (_name, encode) => {
    const left = attached.text(encode(prefix + rest.slice(0, 20))).split(R);
    expect(left).toHaveLength(2);
    expect(left.join("").length).toBeLessThan(encode(prefix).length + 8);
  });

  test.each([
    [`${prefix}${rest}`, `Keys start with ${prefix}, as in ${prefix}abc.`],
    [`github_pat_${rest}`, "github_pat_"],
    [JWT, `${JWT.split(".")[0]}.e30.other`],
    [`Basic ${btoa(`deploy@example.test:${rest}`)}`, "deploy@example.test"],
    [`https://hooks.example.test/services/${rest}`, "https://hooks.example.test/services/"],
    ["/home/ops/project/key.json", "/home/ops/project/README.md"],
  ])("R2 is not what is public about it (%#)", (secret, text) =>
    expect(new Redactor([secret]).attachedOnly().text(text)).toBe(text),
  );
});

test("with nothing attached, a redactor for attached secrets hands back the very chunk", () => {
  const chunk = Buffer.from(`password=hunter2 ${JWT}`);
  expect(new Redactor().attachedOnly().body("text/plain").push(chunk)).toBe(chunk);
});

test("works as a Transform", async () => {
  const source = Readable.from([`a ${SECRET.slice(0, 5)}`, `${SECRET.slice(5)} n0`]);
  expect(await readText(source.pipe(redactingTransform(redactor.body())))).toBe(`a ${R} n0`);
});

import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { Redactor } from "../../src/lib/redact/redactor.ts";
import { redactText } from "../../src/lib/redact/text.ts";
import { JWT, KEYED, ORDINARY, PRIVATE_KEY, R, VENDOR_KEYS } from "../support/redaction-samples.js";
import { describeWithVectors, readVector } from "../support/vectors.js";

describe("with no secret attached", () => {
  test.each(KEYED)("hides the value in %j", (template) => {
    const hidden = template.replaceAll("§", R);
    expect(redactText(template.replaceAll("§", "hunter2-Xy9"))).toBe(hidden);
    expect(redactText(hidden)).toBe(hidden);
  });

  test.each([
    ['{"password":123456}', `{"password":"${R}"}`],
    ['{"password":",a\\"b\\\\","c":1}', `{"password":"${R}","c":1}`],
    ["password: correct horse battery\nuser: a", `password: ${R}\nuser: a`],
    ["user: ops, password: swordfish", `user: ops, password: ${R}`],
    ["DB_PASSWORD=a&b;c\n", `DB_PASSWORD=${R}\n`],
    [`{"secret":"${"x".repeat(200_000)}"}`, `{"secret":"${R}"}`],
  ])("hides an awkward value (%#)", (input, output) => expect(redactText(input)).toBe(output));

  test.each([...VENDOR_KEYS, JWT, PRIVATE_KEY.trim()])("knows a key by its shape (%#)", (key) => {
    expect(redactText(`saw ${key}.`)).toBe(`saw ${R}.`);
    expect(redactText(JSON.stringify([`a\n${key}`, 1]))).toBe(`["a\\n${R}",1]`);
  });

  test.each(ORDINARY)("leaves ordinary text alone (%#)", (text) => expect(redactText(text)).toBe(text));
});

describe("an attached secret", () => {
  const secret = 'pl4nt/ed+v"al&ue é%?>~';
  const redactor = new Redactor([`Bearer ${secret}`]);
  const bytes = Buffer.from(secret);
  const each = (spell) => [...secret].map((character) => spell(character.charCodeAt(0))).join("");
  const inJson = (text) => JSON.stringify(text).slice(1, -1);

  test.each([
    `Bearer ${secret}`,
    secret,
    bytes.toString("base64"),
    bytes.toString("base64url"),
    encodeURIComponent(bytes.toString("base64")),
    bytes.toString("base64").replace(/.{10}(?=.)/g, "$&\\n"),
    bytes.toString("hex"),
    bytes.toString("hex").toUpperCase(),
    encodeURIComponent(secret),
    encodeURIComponent(encodeURIComponent(secret)),
    new URLSearchParams({ a: secret }).toString().slice(2),
    inJson(secret).replaceAll("/", "\\/"),
    inJson(inJson(secret).replaceAll("/", "\\/")),
    each((code) => `\\u${code.toString(16).padStart(4, "0")}`),
    each((code) => `&#${code};`),
    each((code) => `&#x${code.toString(16)};`),
    secret.replace("&", "&amp;").replace('"', "&quot;").replace(">", "&gt;"),
  ])("is found as %s", (spelled) => expect(redactor.text(`(${spelled})`)).toBe(`(${R})`));

  test.each(["", "a", "ab"])("is found inside base64 after %j", (lead) => {
    const encoded = Buffer.from(`${lead}${secret}z`).toString("base64");
    expect(redactor.text(encoded)).toMatch(/^.{0,3}«redacted».{0,5}$/);
  });

  test("is found in UTF-16, which stays readable", () => {
    const encoded = Buffer.from(`a ${secret} b`, "utf16le");
    expect(redactor.body().end(encoded).toString("utf16le")).toBe(`a ${R} b`);
    expect(redactor.body().end(encoded.swap16()).swap16().toString("utf16le")).toBe(`a ${R} b`);
  });

  test("of the Basic kind is taken apart", () => {
    const basic = (pair) => [`Basic ${Buffer.from(pair).toString("base64")}`];
    expect(redactText("oncall, opensesame", basic("oncall:opensesame"))).toBe(`oncall, ${R}`);
    expect(redactText("planted-key x", basic("planted-key:x"))).toBe(`${R} x`);
  });

  test("leaves JSON valid as a number or after a backslash", () => {
    expect(redactText('{"a":48151623}', ["48151623"])).toBe(`{"a":"${R}"}`);
    expect(() => JSON.parse(redactText('"\\nabcdef"', ["nabcdef"]))).not.toThrow();
  });

  test("may be empty or very long", () => {
    const long = Array.from({ length: 13_000 }, (_, index) => index).join("-");
    expect(redactText(`a ${long} b`, ["", long])).toBe(`a ${R} b`);
  });
});

test("headers stay Latin-1, and one named after the secret is dropped", () => {
  const headers = { etag: '"é1"', "x-echo": "a Planted-1", "set-cookie": ["a=b"], "x-planted-1": "a" };
  const kept = { "access-control-allow-credentials": "true", "x-ratelimit-remaining-tokens": "9" };
  expect({ ...new Redactor(["Bearer Planted-1"]).headers({ ...headers, ...kept }) }).toEqual({
    etag: '"é1"',
    "x-echo": `a ${R}`,
    "set-cookie": [R],
    ...kept,
  });
});

test("a parsed value is redacted and keeps its numbers", () => {
  const kept = { big: 2n ** 64n, exact: JSON.rawJSON("9007199254740993"), secret: null, max_tokens: 5 };
  const value = {
    ...kept,
    apiKeys: ["a"],
    planted: { rawJSON: "planted" },
    password: 12,
  };
  expect(new Redactor(["planted"]).value(value)).toEqual({
    ...kept,
    apiKeys: [R],
    [R]: { rawJSON: R },
    password: R,
  });
});

describeWithVectors("the examples in published API descriptions", () => {
  const examplesIn = (node) =>
    Object.entries(node instanceof Object ? node : {}).flatMap(([key, value]) =>
      key === "example" || key === "examples" ? [value] : examplesIn(value),
    );

  test.each(["adyen-transfers-v4.json", "twilio-voice-v1.json", "petstore-3.0.yaml"])(
    "of %s survive",
    (name) => {
      const redactor = new Redactor(["Bearer planted-value-1"]);
      const examples = examplesIn(parseYaml(readVector(`openapi/${name}`)));
      expect(examples.length).toBeGreaterThan(10);
      for (const example of examples) {
        expect(redactor.value(example)).toEqual(example);
        const compact = JSON.stringify(example);
        for (const text of [compact, JSON.stringify(example, null, 2), JSON.stringify(compact)]) {
          expect(redactor.text(text)).toBe(text);
        }
      }
    },
  );
});

import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { TOKEN_START } from "../../src/lib/protocol/model/names.ts";
import { Redactor } from "../../src/lib/redact/redactor.ts";
import { redactForRecord, redactText } from "../../src/lib/redact/text.ts";
import {
  JWT,
  KEYED,
  NOT_SECRETS,
  ORDINARY,
  PASSWORDS,
  PRIVATE_KEY,
  R,
  VENDOR_KEYS,
} from "../support/redaction-samples.js";
import { describeWithVectors, readVector } from "../support/vectors.js";

describe("with no secret attached", () => {
  test.each(KEYED)("hides the value in %j", (template) => {
    const hidden = template.replaceAll("§", R);
    expect(redactText(template.replaceAll("§", "k8Rw2xQz7LmP0vTn"))).toBe(hidden);
    expect(redactForRecord(template.replaceAll("§", "hunter2-Xy9"))).toBe(hidden);
    const body = new Redactor().body();
    expect([String(body.end(Buffer.from(hidden))), body.altered]).toEqual([hidden, false]);
  });

  test.each([
    ['{"password":123456}', `{"password":"${R}"}`],
    ['{"password":",a\\"b\\\\","c":1}', `{"password":"${R}","c":1}`],
    ["password: correct horse battery\nuser: a", `password: ${R}\nuser: a`],
    ["user: ops, password: swordfish", `user: ops, password: ${R}`],
    ["DB_PASSWORD=a&b;c\n", `DB_PASSWORD=${R}\n`],
    [`{"secret":"${"x".repeat(200_000)}"}`, `{"secret":"${R}"}`],
  ])("the record hides an awkward value (%#)", (input, output) =>
    expect(redactForRecord(input)).toBe(output),
  );

  test.each(PASSWORDS)("hides the password in %j", (template, password) =>
    expect(redactText(template.replace("§", () => password))).toBe(template.replace("§", R)),
  );

  test.each(NOT_SECRETS)("an agent gets %j as it is", (text) => {
    for (const form of [text, JSON.stringify({ text })]) expect(redactText(form)).toBe(form);
  });

  test("a link keeps its signature, but not a credential", () => {
    const amazon = `X-Amz-Credential=${VENDOR_KEYS.at(-2)}%2F20270101&X-Amz-Security-Token=${"Fw0x".repeat(60)}`;
    const signatures = [`jwt=${JWT}`, "token=A7K2M9QX4B8C3D5E6F", `${amazon}&X-Amz-Signature=9f3b27c1d4e8`];
    for (const location of signatures.flatMap((query) => [`https://a.test/f?${query}`, `/f?a=1&${query}`])) {
      expect({ ...new Redactor().headers({ location }) }).toEqual({ location });
      const json = JSON.stringify({ download_url: location });
      for (const body of [
        json,
        json.replaceAll("&", "\\u0026"),
        `<a href="${location.replaceAll("&", "&amp;")}">`,
      ])
        expect(redactText(body)).toBe(body);
      expect(redactForRecord(location)).toContain(R);
    }
    for (const query of [
      `access_token=${JWT}`,
      `token=${VENDOR_KEYS[3]}`,
      `token=${TOKEN_START}${JWT.slice(21)}`,
    ])
      expect(redactText(`/f?${query}`)).toBe(`/f?${query.split("=")[0]}=${R}`);
    expect(new Redactor([JWT]).text(`/f?jwt=${JWT}`)).toBe(`/f?jwt=${R}`);
  });

  test.each([
    "/repos/ops/app/commits/da39a3ee5e6b4b0d3255bfef95601890afd80709",
    "/v1/pages/3f2b8c1e-7d4a-4b6f-9c2e-1a5d8e7f0b3c/children",
    "/v1/charges/ch_3MmlLrLkdIwHu7ix0snN0B15",
    "/blog/2027-01-05-how-we-moved-to-postgres-18/ListObjectsV2PaginatorConfiguration",
    "/packages/numpy-2.1.0-cp313-cp313-manylinux_2_17_x86_64.whl",
  ])("the record keeps the path %s", (path) => expect(redactForRecord(path)).toBe(path));

  test.each([...VENDOR_KEYS, JWT, PRIVATE_KEY.trim()])("knows a key by its shape (%#)", (key) => {
    expect(redactText(`saw ${key}.`)).toBe(`saw ${R}.`);
    expect(redactText(JSON.stringify([`a\n${key}`, 1]))).toBe(`["a\\n${R}",1]`);
  });

  test.each(ORDINARY)("leaves ordinary text alone (%#)", (text) =>
    expect([redactText(text), redactForRecord(text)]).toEqual([text, text]),
  );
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
    expect(new Redactor(basic("oncall:opensesame")).text("oncall, opensesame")).toBe(`oncall, ${R}`);
    expect(new Redactor(basic("planted-key:x")).text("planted-key x")).toBe(`${R} x`);
  });

  test("leaves JSON valid as a number or after a backslash", () => {
    expect(new Redactor(["48151623"]).text('{"a":48151623}')).toBe(`{"a":"${R}"}`);
    expect(() => JSON.parse(new Redactor(["nabcdef"]).text('"\\nabcdef"'))).not.toThrow();
  });

  test("may be empty or very long", () => {
    const long = Array.from({ length: 13_000 }, (_, index) => index).join("-");
    expect(new Redactor(["", long]).text(`a ${long} b`)).toBe(`a ${R} b`);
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
    apiKeys: ["k8Rw2xQz7LmP0vTn", "none"],
    planted: { rawJSON: "planted" },
    password: 123456,
  };
  expect(new Redactor(["planted"]).value(value)).toEqual({
    ...kept,
    apiKeys: [R, "none"],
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

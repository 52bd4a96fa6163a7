import { Chalk } from "chalk";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonical } from "../../../src/lib/base/canonical.ts";
import { parseExactJson, stringifyExactJson } from "../../../src/lib/base/exact-json.ts";
import { readContent } from "../../../src/lib/plane/gates/content.ts";
import { jsonFields, labelWidthOf, valueRows } from "../../../src/lib/terminal/call-fields.ts";

const SEEDED = { seed: 3, numRuns: 300 };

const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.integer(), fc.boolean(), fc.constant(null)),
    fc.array(tie("json"), { maxLength: 4 }),
    fc.dictionary(fc.stringMatching(/^[a-c"\\.[\] ]{0,3}$/), tie("json"), { maxKeys: 4 }),
  ),
}));

const rowsOf = (text, width = 80) => {
  const [surface, fields] = [{ paint: new Chalk({ level: 0 }), width }, jsonFields(text)];
  return valueRows(fields, labelWidthOf(fields, surface), surface);
};

test("exact JSON is the canonical form wherever that loses nothing, however it is spaced", async () => {
  const property = fc.property(json, fc.constantFrom("", " ", "\t\r\n"), (value, space) => {
    expect(stringifyExactJson(parseExactJson(JSON.stringify(value, null, space)))).toBe(canonical(value));
  });
  await fc.assert(property, SEEDED);
});

test("numbers keep their source text, and __proto__ is a key like any other", () => {
  const text = '{"__proto__":{"a":[1.0,-0,1E+400,9007199254740993]}}';
  expect(stringifyExactJson(parseExactJson(text))).toBe(text);
});

test("values that differ are drawn differently", () => {
  const lookalikes = [
    ...[
      "5",
      '"5"',
      '"\\"5\\""',
      "null",
      '"null"',
      '""',
      '" "',
      "[]",
      '"[]"',
      "{}",
      '"{}"',
      '"a"',
      '"a "',
      '"a\\n"',
    ],
    ...[
      '{"b":1}',
      "[1]",
      '{"0":1}',
      '{"b":{"c":1}}',
      '{"b.c":1}',
      '{"b":"1\\n  c      │ 2"}',
      '{"b":1,"c":2}',
    ],
  ];
  const drawn = lookalikes.map((value) => rowsOf(`{"a":${value}}`).join("\n"));
  expect(new Set(drawn).size).toBe(lookalikes.length);
});

test("whatever an agent writes stands behind the gutter, inert", async () => {
  const property = fc.property(json, (value) => {
    for (const row of rowsOf(canonical({ a: value }), 40))
      expect(row).toMatch(/^ {2}[\w.[\] ]*[│┆] \P{C}*$/u);
  });
  await fc.assert(property, SEEDED);
});

test("a card grows no faster than its call", () => {
  const key = "k".repeat(20_000);
  for (const value of [
    { [key]: Array(2000).fill(0) },
    { a: Array(50_000).fill(0) },
    { a: "\n".repeat(50_000) },
  ]) {
    const text = JSON.stringify(value);
    expect(rowsOf(text).join("").length).toBeLessThan(4 * text.length);
  }
});

test("a byte-order mark or other spacing gives the clean body's reading", () => {
  const read = (text) =>
    stringifyExactJson(readContent(Buffer.from(text), "Application/JSON; charset=UTF-8").value);
  expect(read('\ufeff{\r\n  "b": 1,\r\n\r\n  "a": "\\u00e9"\r\n}\r\n')).toBe(read('{"a":"é","b":1}'));
});

test("an upload is the same under any boundary, and differs if a byte does", () => {
  const read = (boundary, content) =>
    readContent(
      Buffer.from(`--${boundary}\r\nName: a\r\n\r\n${content}\r\n--${boundary}--\r\n`),
      `multipart/form-data; boundary=${boundary}`,
    );
  expect(read("one", "x\0")).toEqual(read("two", "x\0"));
  expect(read("one", "x\0")).not.toEqual(read("one", "y\0"));
  const smuggled = "x\r\n--two\r\nName: b\r\n\r\ny";
  expect(read("one", smuggled)).not.toEqual(read("two", smuggled));
});

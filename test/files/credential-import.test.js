import { parse as dotenv } from "dotenv";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseBindingsFile } from "../../src/lib/files/bindings-file.ts";
import { parseEnvFile } from "../../src/lib/files/env-file.ts";

const read = (text) => parseEnvFile(text, "the file").get("A");

test.each([
  ["A=tok", "tok"],
  ["\r\n  export A = tok  # why\r\nB=1", "tok"],
  ["A=a=b==", "a=b=="],
  ["A=pa$$word", "pa$$word"],
  ["A='a#b \\n $(c)' # why", "a#b \\n $(c)"],
  ['B="x\nA=inside"\nA="two words"', "two words"],
  ["A=same\nA=same", "same"],
  ["A= # nothing", ""],
])("%j gives %j", (text, value) => expect(read(text)).toMatchObject({ value, ambiguity: undefined }));

test.each([
  ["A=ab#cd", "#"],
  ['A="a\\nb"', "backslash"],
  ["A=$OTHER", "$"],
  ["A=1\nA=2\nA=2", "line 1"],
])("%j is in doubt", (text, cause) => expect(read(text).ambiguity).toContain(cause));

test.each(["B=1\nCANARY", 'B=1\nA="CANARY', "B=1\nA='CAN'ARY", "B=1\nA: CANARY"])(
  "%j is refused by its line alone",
  (text) => {
    expect(() => read(text)).toThrow(/^Line 2 of the file(?!.*CAN)/);
  },
);

test("a value that is not in doubt is what dotenv reads", async () => {
  const value = fc.string({ unit: fc.constantFrom(..."ab #$'\"\\=n\t"), maxLength: 8 });
  let compared = 0;
  await fc.assert(
    fc.property(value, (text) => {
      let entry;
      try {
        entry = read(`A=${text}\n`);
      } catch {}
      if (!entry || entry.ambiguity) return;
      compared++;
      expect(entry.value).toBe(dotenv(`A=${text}\n`).A);
    }),
    { seed: 7, numRuns: 3000 },
  );
  expect(compared).toBeGreaterThan(500);
});

test("bindings keep a revision's spelling, share anchors, and are named after their variable", () => {
  expect(
    parseBindingsFile("MY_KEY: {hosts: &h [a.test], revision: 1.10}\nB: {name: Bee, hosts: *h}", "f"),
  ).toEqual([
    { variable: "MY_KEY", name: "my-key", hosts: ["a.test"], revision: "1.10" },
    { variable: "B", name: "bee", hosts: ["a.test"] },
  ]);
});

test.each([
  ["A: {hosts: a.test}\nA: {hosts: b.test}", "Line 2 of f: a key is repeated"],
  ["A: {hosts: a.test, hosts: b.test}", "a key is repeated"],
  ["A: {hosts: a.test}\nB: {name: a, hosts: a.test}", "named a too"],
  ["A: {host: a.test}", "hosts"],
  ["A: [", "not valid YAML"],
  ["", "must be YAML"],
  ["KEY=CANARY\nOTHER=CANARY", /^f must be YAML(?!.*CANARY)/],
])("bindings %j are refused", (text, cause) => expect(() => parseBindingsFile(text, "f")).toThrow(cause));

import * as fc from "fast-check";
import { compareNumber } from "lossless-json";
import { expect, test } from "vitest";
import { decimalText, readDecimal } from "../../../../src/lib/base/decimal.ts";
import { parsePolicyFile } from "../../../../src/lib/files/policy-file.ts";
import { evaluatorOf } from "../../../../src/lib/plane/features/policies/evaluator.ts";
import { policyRule } from "../../../../src/lib/protocol/model/policy.ts";

const seeded = { seed: 20270102, numRuns: 300 };

const fileWith = (tests) =>
  `name: p\nselect: {act: charge}\nwhen:\n  - ${tests}\ncaps: {per_turn: 1, per_day: 1}\n`;

const numberText = fc
  .tuple(
    fc.oneof(
      fc.bigInt(-(2n ** 64n), 2n ** 64n),
      fc.bigInt(2n ** 53n - 2n, 2n ** 53n + 2n),
      fc.bigInt(-2n, 2n),
    ),
    fc.stringMatching(/^(\.[019]{1,20})?(e-?[0-5])?$/),
  )
  .map((parts) => parts.join(""));

test("a number in a file is compared with a call's as an independent library compares them", async () => {
  const holds = { "<": [-1], "<=": [-1, 0], "=": [0], ">=": [0, 1], ">": [1] };
  const positive = numberText.map((text) => text.replace(/^-/, ""));
  const property = fc.property(
    positive,
    positive,
    fc.constantFrom(...Object.keys(holds)),
    (sent, limit, op) => {
      const rule = parsePolicyFile(fileWith(`{field: n, op: "${op}", value: ${limit}}`), "p.yaml");
      expect(policyRule.parse(JSON.parse(JSON.stringify(rule)))).toEqual(rule);
      for (const n of [sent, limit]) {
        const passes = evaluatorOf(rule).weigh({ bound: JSON.stringify({ n }), unlisted: "[]" }) === 0n;
        expect(passes).toBe(holds[op].includes(Math.sign(compareNumber(n, limit)) + 0));
      }
    },
  );
  await fc.assert(property, seeded);
});

test("a number keeps its value when it is written out", async () => {
  await fc.assert(
    fc.property(numberText, (text) => compareNumber(decimalText(readDecimal(text)), text) === 0),
    seeded,
  );
});

test.each([
  ["{field: n, op: >=, value: 1}", /Line 4.*needs its quotes/],
  ["{field: n, op: !=, value: 1}", /Line 4.*needs its quotes/],
  ['{field: n, op: "<", value: 010}', /Line 4.*as JSON does/],
  ['{field: n, op: "<", value: .inf}', /Line 4.*as JSON does/],
  ['{field: n, op: "<", value: 5_000}', /Line 4.*must be a number/],
  ['{field: n, op: "<", value: 5,000}', /Line 4.*000/],
  ['{field: n, op: starts_with, value: "agent/*"}', /Line 4.*with no \*/],
  ["{field: n, op: starts_with, value: 5}", /Line 4.*must be the text/],
  ['{field: n, op: "==", value: 1}', /Line 4.*must be =, !=/],
  ['{field: n, op: "<", value: 1, value: 9}', /Line 4.*repeated/],
  ['{field: n, op: "<", value: 1}\n---\nname: q', /one policy/],
  ['{field: n, op: "<", value: *far}', /p\.yaml/],
])("a file with %s is refused with its cause", (tests, message) => {
  expect(() => parsePolicyFile(fileWith(tests), "p.yaml")).toThrow(message);
});

test("starts_with passes only text that stays under its prefix", () => {
  const rule = parsePolicyFile(fileWith("{field: path, op: starts_with, value: docs/}"), "p.yaml");
  const passes = (value) =>
    evaluatorOf(rule).weigh({ bound: JSON.stringify({ path: JSON.stringify(value) }), unlisted: "[]" }) ===
    0n;
  const outside = ["Docs/a", "a/docs/", "docs/../a", "docs/%2e%2E%2fa", "docs/..\\a", ["docs/a"], 5, null];
  expect(["docs/a", "docs/a..b", ...outside].filter(passes)).toEqual(["docs/a", "docs/a..b"]);
});

test("an empty when is refused, and never read as no tests", () => {
  expect(() => parsePolicyFile(fileWith("x").replace("  - x\n", ""), "p.yaml")).toThrow("when");
  expect(() => parsePolicyFile("", "p.yaml")).toThrow("must be YAML with name");
});

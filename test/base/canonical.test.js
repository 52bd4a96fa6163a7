import canonicalize from "canonicalize";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonical } from "../../src/lib/base/canonical.ts";

const outcome = (encode, value) => {
  try {
    return encode(value) ?? "refused";
  } catch {
    return "refused";
  }
};

const text = fc.string({
  unit: fc.constantFrom(...'\\"ud80019az\n\0é€😀דּ', "\\ud800", "\ud83d", "\udc00", "length", "toJSON"),
  maxLength: 4,
});

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fc.double(), fc.integer(), fc.constantFrom(null, true, false, undefined)),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(text, tie("value"), { maxKeys: 4 }),
  ),
}));

test("the canonical form, and what has none, are those of the RFC's reference library", async () => {
  await fc.assert(
    fc.property(value, (given) => void expect(outcome(canonical, given)).toBe(outcome(canonicalize, given))),
    { seed: 8785, numRuns: 3000 },
  );
});

test("a wide object is sorted like a narrow one, and a big integer or a cycle is refused", () => {
  const wide = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [index * 7, index]));
  expect(canonical(wide)).toBe(canonicalize(wide));
  const cycle = [];
  cycle.push(cycle);
  expect([1n, cycle].map((given) => outcome(canonical, { given }))).toEqual(["refused", "refused"]);
});

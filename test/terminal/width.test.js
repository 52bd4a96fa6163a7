import * as fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import wrapAnsi from "wrap-ansi";
import { textWidth, wrap } from "../../src/lib/terminal/width.ts";

test("the short cut for plain text agrees with the libraries", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab  ~✓…字\n"), maxLength: 14 });
  const agrees = (given, width) => {
    expect(textWidth(given)).toBe(stringWidth(given));
    expect(wrap(given, width)).toEqual(wrapAnsi(given, width, { hard: true }).split("\n"));
  };
  await fc.assert(fc.property(text, fc.integer({ min: 2, max: 12 }), agrees), { seed: 1, numRuns: 1000 });
});

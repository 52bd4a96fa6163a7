import * as fc from "fast-check";
import { expect, test } from "vitest";
import { oauthParameters } from "../../src/lib/protocol/api/oauth.ts";

const text = fc.string({
  unit: fc.constantFrom(..."ab=&&+ ", "%41", "%C3%A9", "%26", "%3D", "%2B", "%", "%FF", "constructor"),
  maxLength: 12,
});

test("a form reads as the standard's parser reads it, less what has no value", async () => {
  await fc.assert(
    fc.property(text, (form) => {
      const given = Object.entries(oauthParameters(form)).map(([name, value]) => [name, [value].flat()]);
      const pairs = [...new URLSearchParams(form)].filter(([, value]) => value !== "");
      const expected = pairs.map(([name]) => [
        name,
        pairs.flatMap(([each, value]) => (each === name ? value : [])),
      ]);
      expect(new Map(given)).toEqual(new Map(expected));
    }),
    { seed: 6749, numRuns: 3000 },
  );
});

test("a form cannot set a prototype", () => {
  const form = oauthParameters("__proto__=a&__proto__=b&token=c");
  expect(Object.getPrototypeOf(form)).toBe(Object.prototype);
  expect([form.token, form.length]).toEqual(["c", undefined]);
});

import { findOpenings, firstBytesOf, skippingNoise } from "./openings.ts";
import { behind, fitIntoJson, type Reader, type Rule, WAIT } from "./scanner.ts";
import { type Form, formsOf } from "./spellings.ts";

/** A regex finds this many characters of a form. A secret can be too long for one to match it all. */
const OPENING_STEPS = 4;

/** The rule that finds given secrets in any of their forms, or undefined when there are none. */
export function attachedRule(secrets: readonly string[]): Rule | undefined {
  const forms = formsOf(secrets);
  if (forms.length === 0) return undefined;

  const byFirstByte = new Map<string, Form[]>();
  for (const form of forms) {
    for (const byte of firstBytesOf(form.steps)) {
      byFirstByte.set(byte, [...(byFirstByte.get(byte) ?? []), form]);
    }
  }

  const read: Reader = (text, at, last) => {
    let longest = { to: at, marker: "" };
    for (const form of byFirstByte.get(text.charAt(at)) ?? []) {
      const to = endOf(form, text, at, last);
      if (to === WAIT) return WAIT;
      if (to > longest.to) longest = { to, marker: form.marker };
    }
    if (longest.to === at) return undefined;
    const marker = fitIntoJson(longest.marker, behind(text, at), text.slice(at, longest.to));
    return { from: at, to: longest.to, marker };
  };

  const find = findOpenings(forms.map((form) => form.steps.slice(0, OPENING_STEPS)));
  const alphabet = [...new Set(forms.flatMap(({ steps }) => steps.flat()))].join("");
  return { find: skippingNoise(find, alphabet, Math.min(...forms.map(({ steps }) => steps.length))), read };
}

/**
 * Where the longest match of a form ends, or -1. A `%` may be itself or begin `%25`, so all readings
 * advance together and nothing is tried twice.
 */
function endOf(form: Form, text: string, at: number, last: boolean): number | typeof WAIT {
  let places = [at];
  for (const step of form.steps) {
    const reached: number[] = [];
    for (const place of places) {
      if (place === text.length && !last) return WAIT;
      const byte = text.charCodeAt(place);
      for (const spelling of step) {
        if (spelling.charCodeAt(0) !== byte) continue;
        const end = place + spelling.length;
        if (end > text.length) {
          if (!last && spelling.startsWith(text.slice(place))) return WAIT;
        } else if (text.startsWith(spelling, place) && !reached.includes(end)) reached.push(end);
      }
    }
    if (reached.length === 0) return -1;
    places = reached;
  }
  return Math.max(...places);
}

import { decodeFormText, hasOneReading } from "../../base/form-text.ts";
import { tooManyValues } from "../../base/json-limits.ts";
import { LIMITS } from "../../base/limits.ts";

/** One `name=value` of a query or a form. */
export interface Pair {
  name: string;
  value: string;
  /** As it was written, which is what an approval is bound to. */
  raw: string;
  /** Whether servers differ on how to split or decode it. Such a pair never counts as bound or free. */
  isAmbiguous: boolean;
}

function readPair(raw: string): Pair {
  const split = raw.includes("=") ? raw.indexOf("=") : raw.length;
  const [name, value] = [decodeFormText(raw.slice(0, split)), decodeFormText(raw.slice(split + 1))];
  return { name, value, raw, isAmbiguous: !hasOneReading(raw) };
}

/** `source` names the text in a refusal. */
export function readPairs(text: string, source: string, separator: string | RegExp = "&"): Pair[] {
  const pieces = text.split(separator, LIMITS.gatedValues + 1);
  if (pieces.length > LIMITS.gatedValues) throw tooManyValues(source, LIMITS.gatedValues);
  return pieces.filter((raw) => raw !== "").map(readPair);
}

/** The names of all the fields that some server could find in this text, including after a `;`. */
export const possibleNames = (text: string, source: string): string[] =>
  readPairs(text, source, /&|;(?=[^&;=]*=)/).map(({ name }) => name);

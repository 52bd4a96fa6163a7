import { Refusal } from "./errors.ts";
import { endOfString, requireWithinLimits } from "./json-limits.ts";
import { LIMITS } from "./limits.ts";

/**
 * JSON that an agent wrote, with nothing rounded or dropped. A string here is a scalar's JSON text,
 * so a number keeps its digits and `5` differs from `"5"`.
 */
export type ExactJson = string | ExactJson[] | Map<string, ExactJson>;

export const ambiguous = (cause: string, next: string): Refusal =>
  new Refusal("ambiguous_request", `${cause}, so servers could read it differently. ${next}`);

/** A name that an agent wrote, short enough for a message. */
export const quoteName = (name: string): string => JSON.stringify(name.slice(0, 80));

/** Upper case first, which also joins letters such as the long s that some parsers take for `s`. */
export const foldLetterCase = (name: string): string => name.toUpperCase().toLowerCase();

/** Whether more than one of `keys` is `name` in some letter case. */
export const hasCaseVariants = (name: string, keys: string[]): boolean =>
  keys.filter((key) => foldLetterCase(key) === foldLetterCase(name)).length > 1;

const BARE_SCALAR = /[^,\]}\s]+/y;
const BETWEEN = /[\s,:]*/y;

/**
 * Undefined if the text is not JSON. Refuses keys that repeat exactly. JSON.parse judges
 * the grammar; the walk is ours because it hides repeats and rounds numbers. `lenient` is for JSON
 * that no approval depends on: it may have any number of values, and of equal keys the last counts.
 */
export function parseExactJson(text: string, { lenient = false } = {}): ExactJson | undefined {
  requireWithinLimits(text, "The JSON", lenient ? Number.POSITIVE_INFINITY : LIMITS.gatedValues);
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  let at = 0;

  function take(pattern: RegExp): string {
    pattern.lastIndex = at;
    pattern.test(text);
    const taken = text.slice(at, pattern.lastIndex);
    at = pattern.lastIndex;
    return taken;
  }

  function closes(mark: string): boolean {
    take(BETWEEN);
    if (text[at] !== mark) return false;
    at += 1;
    return true;
  }

  function string(): string {
    const start = at;
    at = endOfString(text, start) + 1;
    return JSON.parse(text.slice(start, at));
  }

  function members(): Map<string, ExactJson> {
    const found = new Map<string, ExactJson>();
    while (!closes("}")) {
      const key = string();
      if (!lenient && (!key.isWellFormed() || key.includes("\0")))
        throw ambiguous(`The key ${quoteName(key)} holds a NUL or half of a surrogate pair`, "Remove it.");
      if (!lenient && found.has(key))
        throw ambiguous(`The key ${quoteName(key)} is repeated`, "Send it once.");
      found.set(key, value());
    }
    return found;
  }

  function value(): ExactJson {
    take(BETWEEN);
    const first = text[at];
    if (first === '"') return JSON.stringify(string());
    if (first !== "{" && first !== "[") return take(BARE_SCALAR);
    at += 1;
    if (first === "{") return members();
    const items: ExactJson[] = [];
    while (!closes("]")) items.push(value());
    return items;
  }

  return value();
}

/** Keys that differ only in letter case stay in the order sent, since some servers take the last of them. */
function sortedMembers(object: Map<string, ExactJson>): [string, ExactJson][] {
  const variants = Map.groupBy([...object].reverse(), ([key]) => foldLetterCase(key));
  return [...object.keys()].sort().flatMap((key) => variants.get(foldLetterCase(key))?.splice(-1) ?? []);
}

/** The canonical text of a value: no spaces, keys in order, and numbers as they were written. */
export function stringifyExactJson(value: ExactJson): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return `[${value.map(stringifyExactJson).join(",")}]`;
  const members = sortedMembers(value);
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${stringifyExactJson(member)}`).join(",")}}`;
}

/** What a JSON text says: a string without its quotes, and anything else as it is. */
export const unquoted = (json: string): string => (json.startsWith('"') ? JSON.parse(json) : json);

export const isJsonNumber = (text: string): boolean => /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text);

import { type Rule, search } from "./scanner.ts";

/** For each position in turn, the byte strings that may stand there. */
export type Steps = readonly (readonly string[])[];

export const literal = (bytes: string): string =>
  bytes.replace(/\W/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);

/**
 * Finds the places where one of `openings` begins. Near the end of a chunk one may be cut short, so
 * there every possible first byte counts.
 */
export function findOpenings(openings: readonly Steps[]): Rule["find"] {
  const opening = new RegExp([...new Set(openings.map(patternOf))].join("|"), "g");
  const firstBytes = new Set(openings.flatMap(firstBytesOf));
  const firstByte = new RegExp(`[${literal([...firstBytes].join(""))}]`, "g");
  const reach = openings.reduce((most, steps) => Math.max(most, longestOf(steps)), 0);

  return (text, from, last) => {
    const found = search(opening, text, from);
    const border = Math.max(from, text.length - reach);
    return last || (found >= 0 && found < border) ? found : search(firstByte, text, border);
  };
}

/**
 * Starts a search at the first run of `minLength` bytes that are all in `alphabet`, since no match can start
 * earlier. Compressed data has no such run, and is passed over after a look at about one byte in `minLength`.
 */
export function skippingNoise(find: Rule["find"], alphabet: string, minLength: number): Rule["find"] {
  const isLetter = new Uint8Array(256);
  for (const byte of Buffer.from(alphabet, "latin1")) isLetter[byte] = 1;
  return (text, from, last) => {
    let start = from;
    while (start + minLength <= text.length) {
      let at = start + minLength - 1;
      while (at >= start && isLetter[text.charCodeAt(at)] === 1) at -= 1;
      if (at < start) break;
      start = at + 1;
    }
    return find(text, start, last);
  };
}

export const firstBytesOf = (steps: Steps): string[] => [
  ...new Set(steps[0]?.map((bytes) => bytes.charAt(0))),
];

const patternOf = (steps: Steps): string =>
  steps.map((step) => `(?:${step.map(literal).join("|")})`).join("");

const longestOf = (steps: Steps): number =>
  steps.reduce((sum, step) => sum + Math.max(...step.map((spelling) => spelling.length)), 0);

const HEAD_LENGTH = 3;
const SLOTS = 0x10000;

/** `head` holds the last bytes that were read, of which the last three count. */
const slotOf = (head: number): number => Math.imul(head << 8, 0x9e3779b1) >>> 16;

/**
 * The same for many fixed prefixes, each of three bytes or more. A regex would try them all at every byte,
 * which takes several times as long as looking up the last three bytes in a table.
 */
export function findPrefixes(prefixes: readonly string[]): Rule["find"] {
  const heads = new Uint8Array(SLOTS);
  for (const prefix of prefixes) heads[slotOf(Buffer.from(prefix).readUIntBE(0, HEAD_LENGTH))] = 1;

  return (text, from, last) => {
    let head = 0;
    for (let at = from; at < text.length; at++) {
      head = (head << 8) | text.charCodeAt(at);
      if (heads[slotOf(head)] === 1 && at - from >= HEAD_LENGTH - 1) return at - HEAD_LENGTH + 1;
    }
    const unfinished = Math.max(from, text.length - HEAD_LENGTH + 1);
    return last || unfinished >= text.length ? -1 : unfinished;
  };
}

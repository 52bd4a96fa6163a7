import { Refusal } from "../base/errors.ts";
import { formatBytes } from "../base/limits.ts";

const MAX_PATH_BYTES = 16 * 1024;
const MAX_SPELLINGS = 32;
const ESCAPES = /(?:%[0-9a-f]{2})+/gi;

export interface RequestPath {
  /** Split at each `/`, then decoded once: the path as the standard reads it. */
  segments: string[];
  /** Every way in which some server might read it, as folded segments. A plain path has one. */
  readings: string[][];
}

const ambiguous = (cause: string) =>
  new Refusal(
    "ambiguous_request",
    `The path ${cause}, so servers could read it differently. Spell it plainly.`,
  );

const decodeLoosely = (text: string) =>
  text.includes("%")
    ? text.replace(ESCAPES, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString())
    : text;
const dropParameters = (text: string) => text.replace(/;[^/]*/g, "");

/** What servers and the proxies before them may do to a path ahead of routing it, in order. */
const REWRITES = [
  dropParameters,
  decodeLoosely,
  dropParameters,
  (text: string) => text.replace(/[?#].*/s, ""),
  decodeLoosely,
  (text: string) => text.normalize("NFKC"),
  (text: string) => text.replaceAll("\\", "/"),
];

/** A segment without what lenient servers ignore: case, accents, `;params`, final dots and spaces. */
export const foldSegment = (segment: string): string =>
  /^[\w-]*$/.test(segment)
    ? segment.toLowerCase()
    : foldCase(segment.replace(/;.*/s, ""))
        .replace(/(?<![.\s])[.\s]+$/, "")
        .trimStart();

export const foldCase = (text: string): string =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().toLowerCase();

/**
 * Splits a request's path, given exactly as it will be sent; a query is ignored. Throws
 * `ambiguous_request` for what no honest client sends, whatever the skill: dot segments under any
 * reading, raw backslashes, control characters and broken escapes.
 */
export function parseRequestPath(target: string): RequestPath {
  const path = target.split("?", 1)[0] ?? "";
  if (path.length > MAX_PATH_BYTES) {
    throw new Refusal(
      "too_large",
      `The path is over the limit of ${formatBytes(MAX_PATH_BYTES)}. Shorten it.`,
    );
  }
  if (!path.startsWith("/")) throw ambiguous("does not start with /");
  if (/[^!-~]|[\\#]/.test(path)) throw ambiguous("holds a backslash, # or a character that is not encoded");
  const segments = split(path).map(decodeStrictly);
  const readings: string[][] = [];
  for (const spelling of spellingsOf(path)) readings.push(...readingsOf(spelling));
  return { segments, readings: readings.length === 1 ? readings : distinct(readings) };
}

const distinct = (readings: string[][]) => [
  ...new Map(readings.map((reading) => [JSON.stringify(reading), reading])).values(),
];

const split = (path: string) => path.slice(1).split("/");

function decodeStrictly(segment: string): string {
  try {
    return segment.includes("%") ? decodeURIComponent(segment) : segment;
  } catch {
    throw ambiguous("holds a % escape that is broken or is not UTF-8");
  }
}

function spellingsOf(path: string): Set<string> {
  const spellings = new Set([path]);
  if (!/[%;]/.test(path)) return spellings;
  const decoded = decodeLoosely(decodeLoosely(path));
  if (/\p{Cc}/u.test(decoded)) throw ambiguous("holds a control character");
  if (decodeLoosely(decoded) !== decoded) throw ambiguous("is encoded three times over");
  for (const rewrite of REWRITES) {
    for (const spelling of [...spellings]) spellings.add(rewrite(spelling));
    if (spellings.size > MAX_SPELLINGS) throw ambiguous("mixes too many kinds of encoding");
  }
  return spellings;
}

function readingsOf(spelling: string): string[][] {
  const written = split(spelling);
  while (written.at(-1) === "") written.pop();
  const decoded = written.map((segment) => decodeLoosely(decodeLoosely(segment)));
  if (decoded.some((segment) => /^\s*\.\.?\s*(;|$)/.test(segment)))
    throw ambiguous("holds a . or .. segment");
  const folded = decoded.map(foldSegment);
  if (!folded.includes("")) return [folded];
  // An empty segment may be kept, merged away as a doubled slash, or dropped once it folds to nothing.
  return [
    folded,
    folded.filter((_, index) => written[index] !== ""),
    folded.filter((segment) => segment !== ""),
  ];
}

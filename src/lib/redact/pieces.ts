// Finds a long piece of an attached secret, as when a host echoes it cut short.
import { skippingNoise } from "./openings.ts";
import { randomRuns } from "./randomness.ts";
import { behind, fitIntoJson, MARKER, type Reader, type Rule, toByteString, WAIT } from "./scanner.ts";
import { base64Of, coresOf } from "./spellings.ts";

/** Shorter pieces turn up by chance. */
const MIN_PIECE_LENGTH = 12;
const GRAM = 4;
/** Every piece holds a whole gram at one of the places that are this far apart. */
const STRIDE = MIN_PIECE_LENGTH - GRAM + 1;
const SLOTS_PER_GRAM = 16;

/** What many keys share: a vendor's prefix, such as `sk-ant-api03-`, or the header of a JWT. */
const PUBLIC_PREFIX = /^(?:eyJ[\w-]+\.|xox[a-z]-(?:\d+-)+|(?:[a-z]{1,10}\d{0,2}[-_.]){1,4})(?=.{16})/;
/** A URL, a path, JSON or PEM is mostly made of words that are no secret. */
const STRUCTURED = /^(?:[\w+.:-]+:\/\/|[~.]*\/[\w.-]+\/[a-z.]|[A-Za-z]:\\|\{"|\{\s|-----)/;

interface Source {
  bytes: string;
  /** How many of its bytes spell the shortest piece. */
  minLength: number;
}

function sourcesOf(secret: string): Source[] {
  const stretches = STRUCTURED.test(secret) ? randomRuns(secret) : [secret.replace(PUBLIC_PREFIX, "")];
  return stretches
    .filter(({ length }) => length >= MIN_PIECE_LENGTH)
    .flatMap((stretch) => {
      const bytes = Buffer.from(stretch);
      const inJson = JSON.stringify(stretch).slice(1, -1);
      const plain = [
        stretch,
        inJson,
        inJson.replaceAll("/", "\\/"),
        encodeURIComponent(stretch.toWellFormed()),
      ];
      const base64 = base64Of(bytes).slice(-3);
      const hex = bytes.toString("hex");
      return [
        ...spelled(plain.map(toByteString), 1),
        ...spelled([...base64, ...base64.map((one) => one.replaceAll("+", "-").replaceAll("/", "_"))], 4 / 3),
        ...spelled([hex, hex.toUpperCase()], 2),
      ];
    });
}

/** No piece spans a quote or a line's end, so JSON stays whole and the end of an event is never held back. */
const spelled = (spellings: string[], bytesPerCharacter: number): Source[] =>
  [...new Set(spellings.flatMap((spelling) => spelling.split(/["\r\n]/)))]
    .map((bytes) => ({ bytes, minLength: MIN_PIECE_LENGTH * bytesPerCharacter }))
    .filter(({ bytes, minLength }) => bytes.length >= minLength);

/** A quick filter: false means that the gram at `at` is in no source. */
function gramFilter(sources: Source[]): (text: string, at: number) => boolean {
  const grams = sources.reduce((sum, { bytes }) => sum + bytes.length, 0);
  const bits = Math.ceil(Math.log2(grams * SLOTS_PER_GRAM));
  const slots = new Uint8Array(2 ** bits);
  const slotOf = (text: string, at: number) => {
    const low = text.charCodeAt(at) | (text.charCodeAt(at + 1) << 8);
    const high = text.charCodeAt(at + 2) | (text.charCodeAt(at + 3) << 8);
    return Math.imul(low | (high << 16), 0x9e3779b1) >>> (32 - bits);
  };
  for (const { bytes } of sources)
    for (let at = 0; at + GRAM <= bytes.length; at++) slots[slotOf(bytes, at)] = 1;
  return (text, at) => slots[slotOf(text, at)] === 1;
}

/** The rule that finds pieces of these secrets, or undefined when none is long enough to have any. */
export function piecesRule(secrets: readonly string[]): Rule | undefined {
  const sources = [...new Set(secrets.flatMap(coresOf))].flatMap(sourcesOf);
  if (sources.length === 0) return undefined;
  const mayOccur = gramFilter(sources);

  const find: Rule["find"] = (text, from, last) => {
    const lastStart = text.length - MIN_PIECE_LENGTH;
    for (let probe = from + STRIDE - 1; probe + GRAM <= text.length; probe += STRIDE) {
      if (!mayOccur(text, probe)) continue;
      for (let at = probe - STRIDE + 1; at <= Math.min(probe, lastStart); at++)
        if (mayOccur(text, at) && mayOccur(text, at + GRAM) && mayOccur(text, at + 2 * GRAM)) return at;
    }
    const unfinished = Math.max(from, lastStart + 1);
    return last || unfinished >= text.length ? -1 : unfinished;
  };

  const read: Reader = (text, at, last) => {
    if (at + GRAM <= text.length && !mayOccur(text, at)) return undefined;
    const opening = text.slice(at, at + MIN_PIECE_LENGTH);
    let longest = 0;
    for (const { bytes, minLength } of sources) {
      for (let start = bytes.indexOf(opening); start >= 0; start = bytes.indexOf(opening, start + 1)) {
        let length = opening.length;
        while (start + length < bytes.length && bytes[start + length] === text[at + length]) length++;
        if (!last && at + length === text.length) return WAIT;
        if (length >= minLength) longest = Math.max(longest, length);
        if (at + length === text.length) break;
      }
    }
    // A backslash at the end belongs to the escape that follows.
    const piece = text.slice(at, at + longest).replace(/\\+$/, "");
    // Padding, such as a row of zeros, says nothing about the secret.
    if (new Set(piece).size <= 2) return undefined;
    return { from: at, to: at + piece.length, marker: fitIntoJson(MARKER, behind(text, at), piece) };
  };

  return { find: skippingNoise(find, sources.map(({ bytes }) => bytes).join(""), MIN_PIECE_LENGTH), read };
}

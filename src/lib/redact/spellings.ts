import type { Steps } from "./openings.ts";
import { MARKER, REDACTED, toByteString } from "./scanner.ts";

/** One form of a secret: for each of its characters in turn, the byte strings that may stand for it. */
export interface Form {
  steps: Steps;
  marker: string;
}

// Shorter pieces than these turn up in ordinary data all the time.
const MIN_PART_LENGTH = 4;
const MIN_ENCODED_LENGTH = 6;

const WITH_SCHEME = /^(bearer|basic|token|bot|[\w-]*key|[\w-]*token|oauth|ssws|splunk|digest) +(.+)$/is;
const WITH_UNKNOWN_SCHEME = /^([a-z][\w-]*) +(\S{8,})$/i;
const FILLER_PASSWORD = /^(?:.{0,3}|x-oauth-basic|api_token)$/s;

const JSON_ESCAPES: Record<string, string> = { "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t" };
const ENTITIES: Record<string, string> = {
  "&": "amp",
  "<": "lt",
  ">": "gt",
  '"': "quot",
  "'": "apos",
  "/": "sol",
  "+": "plus",
  "=": "equals",
};
const URL_SAFE: Record<string, string> = { "+": "-", "/": "_" };
const LINE_BREAKS = ["\n", "\r\n", "\\n", "\\r\\n"];

/** Every form in which these secrets are sought. */
export function formsOf(secrets: readonly string[]): Form[] {
  const base64 = (digit: string) => [...spellingsOf(digit), ...(URL_SAFE[digit] ?? "")];
  const wrapped = (digit: string) => [
    ...base64(digit),
    ...LINE_BREAKS.flatMap((lineBreak) => [digit, ...(URL_SAFE[digit] ?? "")].map((one) => lineBreak + one)),
    ...(digit === "/" ? ["\\n\\/"] : []),
  ];
  const hex = (digit: string) => [...new Set([digit, digit.toUpperCase()])];

  return [...new Set(secrets.flatMap(partsOf))].flatMap((part) => {
    const bytes = Buffer.from(part);
    const encoded = [
      ...[...new Set(base64Of(bytes))].map((digits) =>
        // A line break may come inside the secret, but one before it is not part of it.
        [...digits].map((digit, index) => (index > 0 ? wrapped(digit) : base64(digit))),
      ),
      [...bytes.toString("hex")].map(hex),
    ].filter((steps) => steps.length >= MIN_ENCODED_LENGTH);
    return [
      ...[[...part].map(spellingsOf), ...encoded].map((steps) => ({ steps, marker: MARKER })),
      ...utf16Of(part),
    ];
  });
}

/** A secret, and the pieces of it that are as good as the whole. */
export function partsOf(given: string): string[] {
  const secret = given.trim();
  if (secret === "") return [];
  const [, scheme, value] = WITH_SCHEME.exec(secret) ?? WITH_UNKNOWN_SCHEME.exec(secret) ?? [];
  if (scheme === undefined || value === undefined) return [secret];
  const parts = scheme.toLowerCase() === "basic" ? [value, ...basicParts(value)] : [value];
  return [secret, ...parts.filter((part) => part.length >= MIN_PART_LENGTH)];
}

/** The parts that are secret throughout: without a scheme word or a user's name. */
export function coresOf(given: string): string[] {
  const parts = partsOf(given);
  // Basic credentials have two more parts: the decoded pair, and the secret half of it.
  return parts.length > 2 ? [parts[1], parts.at(-1)].filter((part) => part !== undefined) : parts.slice(-1);
}

function basicParts(encoded: string): string[] {
  const pair = Buffer.from(encoded, "base64").toString();
  const colon = pair.indexOf(":");
  if (colon < 0) return [pair];
  const password = pair.slice(colon + 1);
  // Some services take the key as the user name.
  return [pair, FILLER_PASSWORD.test(password) ? pair.slice(0, colon) : password];
}

/** The whole encoding, and at each alignment the digits that do not depend on neighbouring bytes. */
export function base64Of(bytes: Buffer): string[] {
  const cores = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString("base64")
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  const whole = bytes.toString("base64");
  return [whole, whole.replaceAll("=", ""), ...cores];
}

/** Between its outer zero bytes, Latin-1 text is the same in both byte orders. */
function utf16Of(part: string): Form[] {
  const encoders = /[\u0100-\uffff]/.test(part)
    ? [littleEndian, bigEndian]
    : [(text: string) => littleEndian(text).slice(0, -1)];
  return encoders.map((encode) => ({
    steps: [...encode(part)].map((byte) => [byte]),
    marker: encode(REDACTED),
  }));
}

function spellingsOf(character: string): string[] {
  const point = character.codePointAt(0) ?? 0;
  const bytes = [...Buffer.from(character)];
  const units = character.split("").map((unit) => unit.charCodeAt(0));
  const spellings = [toByteString(character), `&#${point};`, `&#${String(point).padStart(3, "0")};`];

  for (const hex of [lowerHex, upperHex]) {
    spellings.push(`&#x${hex(point, 1)};`);
    // The second of each pair is the first, encoded once more.
    for (const lead of ["%", "%25"]) spellings.push(bytes.map((byte) => lead + hex(byte, 2)).join(""));
    for (const lead of ["\\u", "\\\\u"]) spellings.push(units.map((unit) => lead + hex(unit, 4)).join(""));
  }
  const letter = JSON_ESCAPES[character] ?? (`"'/\\`.includes(character) ? character : undefined);
  if (letter !== undefined) {
    const once = `\\${letter}`;
    spellings.push(once, JSON.stringify(once).slice(1, -1));
    if (character === "/") spellings.push("\\\\\\/");
  }
  if (character in ENTITIES) spellings.push(`&${ENTITIES[character]};`, `\\u0026${ENTITIES[character]};`);
  if (character === " ") spellings.push("+");
  // Headers carry Latin-1.
  if (point <= 0xff) spellings.push(character);
  return [...new Set(spellings)];
}

const lowerHex = (value: number, width: number) => value.toString(16).padStart(width, "0");
const upperHex = (value: number, width: number) => lowerHex(value, width).toUpperCase();
const littleEndian = (text: string) => Buffer.from(text, "utf16le").toString("latin1");
const bigEndian = (text: string) => Buffer.from(text, "utf16le").swap16().toString("latin1");

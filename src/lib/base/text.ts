import { messageOf, Refusal } from "./errors.ts";
import { requireWithinLimits } from "./json-limits.ts";

/** One word of a command for a POSIX shell, quoted only where it must be. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** Twice what the largest credential import holds. */
const MAX_JSON_VALUES = 250_000;

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Text that came over the wire, which is UTF-8 or is refused. */
export function decodeUtf8(bytes: Uint8Array, source: string): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Refusal("invalid_input", `${source} is not valid UTF-8. Send it in that encoding.`);
  }
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line += 1;
  return line;
}

/** A hint for errors that come from pasting, such as a code fence or a no-break space, which are hard to see. */
export function pastingHint(text: string): string | undefined {
  if (/^```/m.test(text)) return "Remove the lines with ``` around it.";
  const at = text.indexOf("\u00a0");
  return at < 0 ? undefined : `Line ${lineAt(text, at)} has a no-break space. Type a plain one.`;
}

export const withLineFeeds = (text: string): string => text.replace(/\r\n?/g, "\n");

export const withoutFinalLineEnding = (text: string): string => text.replace(/\r?\n$/, "");

/** Parses JSON that can be hashed and stored as it is. The refusal never quotes the text. */
export function parseJson(text: string, source: string): unknown {
  requireWithinLimits(text, source, MAX_JSON_VALUES);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const [, offset] = / at position (\d+)(?: \(line [^)]*\))?$/.exec(messageOf(error)) ?? [];
    const where = offset === undefined ? "" : ` at line ${lineAt(text, Number(offset))}`;
    throw new Refusal("invalid_input", `${source} is not valid JSON${where}. Check that it is whole.`);
  }
  checkValue(value, source, []);
  return value;
}

const invalidAt = (source: string, path: string[], cause: string) =>
  new Refusal("invalid_input", `${source}: ${path.join(".").slice(0, 200) || "the value"} ${cause}.`);

const TOO_LARGE =
  'is a number too large to keep exactly; send it as a string, or in a policy as {"number": "DIGITS"}';

function checkValue(value: unknown, source: string, path: string[]): void {
  if (typeof value === "string" && !isStorable(value))
    throw invalidAt(source, path, "holds a NUL or half of a surrogate pair");
  if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER))
    throw invalidAt(source, path, TOO_LARGE);
  if (typeof value !== "object" || value === null) return;
  for (const key of Object.keys(value)) {
    if (!isStorable(key) || key === "__proto__")
      throw invalidAt(source, path, "has a key that is not allowed");
    path.push(key);
    checkValue((value as Record<string, unknown>)[key], source, path);
    path.pop();
  }
}

const isStorable = (text: string): boolean => text.isWellFormed() && !text.includes("\0");

export const plural = (count: number, noun: string, many = `${noun}s`): string =>
  `${count} ${count === 1 ? noun : many}`;

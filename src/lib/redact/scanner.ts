// Everything here works on "byte strings": one character for each byte, as Latin-1 decoding gives.
// Patterns must not use \s, which matches 0xA0, a byte inside many UTF-8 characters.

export const REDACTED = "«redacted»";

export const toByteString = (text: string): string =>
  Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString("latin1");

export const MARKER = toByteString(REDACTED);

/** The answer depends on bytes that have not arrived. */
export const WAIT = Symbol("wait");

/** Put `marker` in place of `from` up to `to`, then carry on with `next` or go back to searching. */
export interface Edit {
  from: number;
  to: number;
  marker: string;
  next?: Reader | undefined;
}

export type Reading = Edit | typeof WAIT | undefined;

/**
 * Judges the text at one place. It may look back only through `behind`, and answers WAIT rather than
 * anything that later bytes could change, unless the text is the `last`. That is why every way of
 * cutting a body into chunks gives the same output.
 */
export type Reader = (text: string, at: number, last: boolean) => Reading;

export interface Rule {
  /** The next place worth reading, or -1. */
  find(text: string, from: number, last: boolean): number;
  read: Reader;
}

const CONTEXT = 128;

/** Applies one rule to a stream, keeping a little context and whatever is still undecided. */
export class Scanner {
  readonly #rule: Rule;
  #kept = "";
  #resumeAt = 0;
  #next: Reader | undefined;
  /** Whether anything has been replaced so far. */
  altered = false;

  constructor(rule: Rule) {
    this.#rule = rule;
  }

  push(chunk: string, last: boolean): string {
    // Joined, not added: V8 reads the characters of a flat string twice as fast.
    const text = this.#kept === "" ? chunk : [this.#kept, chunk].join("");
    let at = this.#resumeAt;
    let copied = at;
    let output = "";
    while (at < text.length) {
      const next = this.#next;
      const place = next ? at : this.#rule.find(text, at, last);
      at = place < 0 ? text.length : place;
      if (place < 0) break;
      const edit = (next ?? this.#rule.read)(text, at, last);
      if (edit === WAIT) break;
      this.#next = edit?.next;
      if (edit) {
        this.altered ||= edit.marker !== "" || edit.to > edit.from;
        output += text.slice(copied, edit.from) + edit.marker;
        copied = at = edit.to;
      } else if (!next) at++;
    }
    this.#resumeAt = Math.min(at, CONTEXT);
    this.#kept = text.slice(at - this.#resumeAt);
    return output + text.slice(copied, at);
  }
}

export const behind = (text: string, at: number): string => text.slice(Math.max(0, at - CONTEXT), at);

/** The text from `at` through the first match of `stop`, cut at `limit` bytes. */
export function ahead(text: string, at: number, last: boolean, stop: RegExp, limit = 256) {
  const view = text.slice(at, at + limit);
  const found = stop.exec(view);
  if (found) return view.slice(0, found.index + found[0].length);
  return last || view.length === limit ? view : WAIT;
}

export function search(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? -1;
}

const UNFINISHED_UNIT = /(?:\\{1,15}(?:u[0-9a-f]{0,3})?|["'.-])?$/iy;

/** Drops a run of `units` of any length without holding it, then hands over to `then`. */
export function dropping(units: string, then?: Reader): Reader {
  const run = new RegExp(`(?:${units})*`, "y");
  const drop: Reader = (text, at, last) => {
    run.lastIndex = at;
    run.test(text);
    const to = run.lastIndex;
    UNFINISHED_UNIT.lastIndex = to;
    if (last || !UNFINISHED_UNIT.test(text)) return { from: at, to, marker: "", next: then };
    return to === at ? WAIT : { from: at, to, marker: "", next: drop };
  };
  return drop;
}

/** Starts a replacement whose end `rest` will find. */
export const hideFrom = (at: number, rest: Reader): Edit => ({
  from: at,
  to: at,
  marker: MARKER,
  next: rest,
});

/** A marker needs quotes in place of a member's number, and must not follow half an escape. */
export function fitIntoJson(marker: string, before: string, match: string): string {
  if (/^\d+$/.test(match)) {
    const quote = /\w(\\*")[ \t]*:[ \t\r\n]*$/.exec(before)?.[1] ?? "";
    return quote + marker + quote;
  }
  const splitsEscape = /^["\\/bfnrtu]/.test(match) && /(?<!\\)(?:\\\\)*\\$/.test(before);
  return splitsEscape ? `\\${marker}` : marker;
}

import { DAY, HOUR, MINUTE, SECOND } from "../base/time.ts";
import { textWidth, wrap } from "./width.ts";

export const pad = (text: string, width: number): string =>
  text + " ".repeat(Math.max(0, width - textWidth(text)));

/** Wraps prose at spaces, with `lead` before the first line and as much blank before the rest. */
export function hangingIndent(lead: string, text: string, width: number): string[] {
  const indent = textWidth(lead);
  const lines = wrap(text, Math.max(10, width - indent));
  return lines.map((line, index) => (index === 0 ? lead : " ".repeat(indent)) + line);
}

const widths = new Map<string, number>();

/** Cached, because measuring is slow and a long text has few distinct characters. */
function widthOf(character: string): number {
  if (character < "\x7f") return 1;
  const width = widths.get(character) ?? textWidth(character);
  widths.set(character, width);
  return width;
}

/**
 * Splits escaped text into pieces that fit, keeping every character. It breaks after a space, if there is
 * one past the `earliest` fraction of the piece.
 */
export function fold(text: string, width: number, earliest = 0.7): string[] {
  const pieces: string[] = [];
  let [piece, used] = ["", 0];
  for (const character of text) {
    const size = widthOf(character);
    if (used + size > width) {
      const afterSpace = piece.lastIndexOf(" ") + 1;
      const cut = afterSpace > piece.length * earliest ? afterSpace : piece.length;
      pieces.push(piece.slice(0, cut));
      piece = piece.slice(cut);
      used = [...piece].reduce((sum, each) => sum + widthOf(each), 0);
    }
    piece += character;
    used += size;
  }
  return [...pieces, piece];
}

export function formatTimeSpan(ms: number): string {
  if (ms < 90 * SECOND) return `${Math.round(ms / SECOND)} s`;
  if (ms < 90 * MINUTE) return `${Math.round(ms / MINUTE)} min`;
  return ms < 2 * DAY ? `${Math.round(ms / HOUR)} h` : `${Math.round(ms / DAY)} days`;
}

/** `5 min ago` or `in 24 h`. */
export function relativeTime(time: string | null, now = Date.now()): string {
  if (time === null) return "";
  const ahead = Date.parse(time) - now;
  return ahead > 0 ? `in ${formatTimeSpan(ahead)}` : `${formatTimeSpan(-ahead)} ago`;
}

export const hashGroups = (hash: string): string[] => hash.match(/.{4}/g) ?? [];

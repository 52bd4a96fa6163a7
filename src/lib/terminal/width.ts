// string-width and wrap-ansi take longer to load than Node takes to start, so plain text skips them.
import type stringWidth from "string-width";
import type wrapAnsi from "wrap-ansi";

/** ASCII, and the marks that Outturn itself draws: one column each. */
const PLAIN = /^[ -~✓…]*$/;

/** How many columns text takes at a terminal. */
export function textWidth(text: string): number {
  return PLAIN.test(text) ? text.length : (require("string-width").default as typeof stringWidth)(text);
}

/** Breaks at spaces, and inside a word only if it is wider than a line. */
export function wrap(text: string, width: number): string[] {
  if (text.length <= width && PLAIN.test(text) && text === text.trim()) return [text];
  return (require("wrap-ansi").default as typeof wrapAnsi)(text, width, { hard: true }).split("\n");
}

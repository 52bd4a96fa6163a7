import { Refusal } from "./errors.ts";
import { LIMITS } from "./limits.ts";

/** The number of values is limited because parsing them takes memory and blocks the plane's thread. */
export const tooManyValues = (source: string, most: number): Refusal =>
  new Refusal(
    "too_large",
    `${source} holds more than the limit of ${most.toLocaleString("en")} values. Send it in smaller parts.`,
  );

/** Where the string that opens at `start` closes. */
export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === "\\") backslashes += 1;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Checks the nesting and the number of values in JSON text, before it is parsed. */
export function requireWithinLimits(text: string, source: string, mostValues: number): void {
  let [depth, values] = [0, 0];
  for (let at = 0; at < text.length; at += 1) {
    const mark = text[at];
    if (mark === '"') at = endOfString(text, at);
    else if (mark === "}" || mark === "]") depth -= 1;
    else if (mark === "{" || mark === "[" || mark === ",") {
      if (values > 0 && depth === 0) return;
      if (mark !== ",") depth += 1;
      if (++values > mostValues) throw tooManyValues(source, mostValues);
      if (depth > LIMITS.jsonDepth) {
        throw new Refusal(
          "too_large",
          `${source} is nested deeper than the limit of ${LIMITS.jsonDepth} levels.`,
        );
      }
    }
  }
}

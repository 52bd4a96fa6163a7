import { Refusal } from "../base/errors.ts";
import { withLineFeeds } from "../base/text.ts";

/** One variable. `ambiguity` says why programs would read its value differently, if they would. */
export interface EnvEntry {
  value: string;
  line: number;
  ambiguity?: string | undefined;
}

const BLANK_OR_COMMENT = /[ \t]*(?:#[^\n]*)?(?:\n|$)/y;
const NAME = /[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=/y;
const QUOTED = /[ \t]*(?:'([^']*)'|`([^`]*)`|"([^"\\]*(?:\\.[^"\\]*)*)")/sy;
const BARE = /(?![ \t]*['"`])[^\n]*/y;

const AMBIGUITIES: [RegExp, string][] = [
  [/\$[{(]|^\$\w+$/, "a $ that some programs would expand"],
  [/\\/, "a backslash that some programs would read as an escape"],
];

const ambiguityIn = (value: string) => AMBIGUITIES.find(([pattern]) => pattern.test(value))?.[1];

/**
 * Reads a `.env` file. Its libraries skip a line that they cannot read and cut a value at `#`, which
 * would seal the wrong secret unnoticed. No message quotes the file.
 */
export function parseEnvFile(given: string, source: string): Map<string, EnvEntry> {
  const text = withLineFeeds(given);
  const entries = new Map<string, EnvEntry>();
  let [at, line] = [0, 1];
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const found = pattern.exec(text);
    at += found?.[0].length ?? 0;
    line += (found?.[0].split("\n").length ?? 1) - 1;
    return found;
  };

  while (at < text.length) {
    if (take(BLANK_OR_COMMENT)) continue;
    const start = line;
    const name = take(NAME)?.[1];
    const value = name === undefined ? undefined : readValue(take);
    if (name === undefined || !value || !take(BLANK_OR_COMMENT)) {
      throw new Refusal(
        "invalid_input",
        `Line ${start} of ${source} is not NAME=value, or its quotes do not match. Correct it, or start it with #.`,
      );
    }
    const earlier = entries.get(name);
    const differs =
      earlier && earlier.value !== value.value ? `another value on line ${earlier.line}` : undefined;
    entries.set(name, {
      value: value.value,
      line: start,
      ambiguity: differs ?? earlier?.ambiguity ?? value.ambiguity,
    });
  }
  return entries;
}

function readValue(take: (pattern: RegExp) => RegExpExecArray | null): Omit<EnvEntry, "line"> | undefined {
  const [whole, single, backquoted, double] = take(QUOTED) ?? [];
  if (whole !== undefined)
    return double === undefined
      ? { value: single ?? backquoted ?? "" }
      : { value: double, ambiguity: ambiguityIn(double) };
  const value = take(BARE)?.[0]
    .split(/[ \t]#/, 1)[0]
    ?.trim();
  if (value === undefined) return undefined;
  return {
    value,
    ambiguity: value.includes("#") ? "a # that some programs would read as a comment" : ambiguityIn(value),
  };
}

import { Flags } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import { formatDuration, parseDuration } from "../../base/time.ts";
import { NAME } from "../../protocol/model/names.ts";

export function readName(given: string): string {
  const name = given.trim().toLowerCase();
  if (NAME.test(name)) return name;
  throw new Refusal("invalid_input", "A name is letters, digits, dots and dashes.");
}

/** In milliseconds. */
function readWait(given: string, longestMs: number): number {
  const ms = /^0[smh]?$/.test(given) ? 0 : parseDuration(given);
  if (ms !== undefined && ms <= longestMs) return ms;
  throw new Refusal(
    "invalid_input",
    `A wait is 0, or a duration such as 30s, up to ${formatDuration(longestMs)}.`,
  );
}

export const nameFlag = (description: string) =>
  Flags.string({
    description,
    helpValue: "NAME",
    required: true,
    parse: async (given) => readName(given),
  });

/** In milliseconds. */
export const waitFlag = (usualMs: number, longestMs: number) =>
  Flags.custom<number>({
    description: `How long a write waits for a person, up to ${formatDuration(longestMs)}`,
    helpValue: "DURATION",
    default: usualMs,
    defaultHelp: async () => formatDuration(usualMs),
    parse: async (given) => readWait(given, longestMs),
  })();

export const settingsFlag = Flags.string({
  description: "The file that holds the hook, if not the program's own in your home",
  helpValue: "FILE",
});

export const envFileFlag = Flags.string({
  description: "The server's own variables. It inherits none but PATH, HOME and their like",
  helpValue: "FILE",
});

import type { Chalk, ChalkInstance } from "chalk";
import { withoutProgress } from "./progress.ts";
import { inert } from "./safe-text.ts";
import { wrapMessage } from "./wrap-message.ts";

/**
 * Results go to standard output. Cards, prompts, notes and progress go to standard error, so that
 * neither a pipe nor `--json` ever mixes with them. Without a terminal nothing prompts.
 */

/** How to draw on one stream. Colour only repeats what the words say. */
export interface Surface {
  paint: ChalkInstance;
  width: number;
  /** Whether the stream is a terminal, where a table is wrapped to fit. */
  isScreen: boolean;
}

const DEFAULT_WIDTH = 80;

/** Every style leaves the text as it is, so a run with no colour need not load chalk. */
const NO_PAINT = new Proxy((text: unknown) => String(text), {
  get: (): unknown => NO_PAINT,
}) as ChalkInstance;

const colours = (): ChalkInstance => new (require("chalk").Chalk as typeof Chalk)({ level: 1 });

function surfaceOf(stream: NodeJS.WriteStream): Surface {
  const { NO_COLOR, FORCE_COLOR, TERM, COLUMNS } = process.env;
  const coloured = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : stream.isTTY && TERM !== "dumb");
  return {
    paint: coloured ? colours() : NO_PAINT,
    width: Math.max(30, stream.columns || Number(COLUMNS) || DEFAULT_WIDTH),
    isScreen: stream.isTTY === true,
  };
}

export const stdoutSurface = (): Surface => surfaceOf(process.stdout);

export const stderrSurface = (): Surface => surfaceOf(process.stderr);

export const canPrompt = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

function write(stream: NodeJS.WriteStream, lines: string[]): void {
  const text = lines.map((line) => `${line}\n`).join("");
  withoutProgress(() => stream.write(text));
}

/** Writes lines to standard output. They must already be escaped. */
export const print = (lines: string[]): void => write(process.stdout, lines);

/** Writes lines to standard error. They must already be escaped. */
export const printToStderr = (lines: string[]): void => write(process.stderr, lines);

/** Escapes and wraps any text, and writes it to standard error. */
export const note = (text: string): void =>
  printToStderr(text.split("\n").flatMap((line) => wrapMessage(inert(line), stderrSurface())));

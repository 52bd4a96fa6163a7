import { Worker } from "node:worker_threads";
import { programPath } from "../files/programs.ts";
import { ProgressLine } from "./progress-line.ts";

/** A thread draws the line, since work that never yields would let no timer fire. */

/** By this time a command that only waits for the plane has nearly always ended. */
const LATE_START_MS = 300;

let label = "Working";
let line: ProgressLine | undefined;
let thread: Worker | undefined;
let depth = 0;

function startThread(): void {
  if (thread) return;
  const workerData = { state: line?.state, label, columns: process.stderr.columns || 80 };
  thread = new Worker(programPath("progress-thread"), { workerData, execArgv: [] });
  thread.on("error", () => {}).unref();
}

/** A prompt, or a read of what is typed, means that the wait is for the person. */
function holdWhileTyping(held: ProgressLine, { stdin } = process): void {
  let isHeld = false;
  const look = () => {
    const waits = stdin.readableFlowing === true && !stdin.readableEnded;
    if (waits !== isHeld) held.clear(waits ? 1 : -1);
    isHeld = waits;
  };
  if (!stdin.isTTY) return;
  for (const event of ["resume", "pause", "end"]) stdin.on(event, look);
  look();
}

/** Whatever is about to write to the terminal calls this first. */
export const clearProgress = (): void => line?.clear();

/** For work that has the terminal to itself until it returns, however long that takes. */
export function withoutProgress<T>(work: () => T): T {
  line?.clear(1);
  try {
    return work();
  } finally {
    line?.clear(-1);
  }
}

/** Says what is being done. It must be the program's own words, as they are drawn as they are. */
export function progressIs(text: string): void {
  label = text;
  thread?.postMessage(text);
}

/**
 * On a terminal, shows a line on standard error whenever `work` has been silent for a second.
 * Work that `isLight` yields at once and often, and is spared the thread unless it lasts.
 */
export async function withProgress<T>(work: () => Promise<T>, { doing = label, isLight = false } = {}) {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return work();
  if (!line) {
    line = new ProgressLine();
    holdWhileTyping(line);
  }
  const before = label;
  progressIs(doing);
  if (depth++ === 0) line.clear(-1);
  const timer = isLight ? setTimeout(startThread, LATE_START_MS).unref() : void startThread();
  try {
    return await work();
  } finally {
    clearTimeout(timer);
    if (--depth === 0) line.clear(1);
    progressIs(before);
  }
}

import { Worker } from "node:worker_threads";
import { programPath } from "../files/programs.ts";
import { ProgressLine } from "./progress-line.ts";

/** A worker thread draws the line, because synchronous work, such as parsing a large file, blocks timers. */

/** By this time a command that only waits for the plane has nearly always ended. */
const DEFERRED_START_MS = 300;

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

/** Pauses the line while the command reads from the keyboard. */
function pauseWhileTyping(progress: ProgressLine, { stdin } = process): void {
  let isPaused = false;
  const update = () => {
    const isReading = stdin.readableFlowing === true && !stdin.readableEnded;
    if (isReading !== isPaused) progress.clear(isReading ? 1 : -1);
    isPaused = isReading;
  };
  if (!stdin.isTTY) return;
  for (const event of ["resume", "pause", "end"]) stdin.on(event, update);
  update();
}

/** Whatever is about to write to the terminal calls this first. */
export const clearProgress = (): void => line?.clear();

/** Hides the line while synchronous `work` uses the terminal. */
export function withoutProgress<T>(work: () => T): T {
  line?.clear(1);
  try {
    return work();
  } finally {
    line?.clear(-1);
  }
}

/** Sets the line's label. It is drawn unescaped, so it must never contain outside input. */
export function setProgressLabel(text: string): void {
  label = text;
  thread?.postMessage(text);
}

/**
 * On a terminal, shows a line on standard error whenever `work` has printed nothing for a second. With
 * `deferThread`, the thread starts only if the work lasts, so the work must not block the event loop.
 */
export async function withProgress<T>(work: () => Promise<T>, { doing = label, deferThread = false } = {}) {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return work();
  if (!line) {
    line = new ProgressLine();
    pauseWhileTyping(line);
  }
  const before = label;
  setProgressLabel(doing);
  if (depth++ === 0) line.clear(-1);
  const timer = deferThread ? setTimeout(startThread, DEFERRED_START_MS).unref() : void startThread();
  try {
    return await work();
  } finally {
    clearTimeout(timer);
    if (--depth === 0) line.clear(1);
    setProgressLabel(before);
  }
}

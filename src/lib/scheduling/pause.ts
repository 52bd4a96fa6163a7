import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { LARGE_JSON_BYTES, PAUSE_MS, TIME_SLICE_MS } from "./thresholds.ts";

/** Lets the thread serve other requests for a moment. */
export async function pause(): Promise<void> {
  // Timers count from the event loop's own clock, which long work leaves behind. This catches it up.
  await sleep(0);
  await sleep(PAUSE_MS);
}

export const isLargeJson = ({ length }: { length: number }): boolean => length > LARGE_JSON_BYTES;

let endOfLoopTurn: Promise<void> | undefined;

/**
 * Resolves once the event loop has read every other request that is waiting. They then take the next step
 * one after another, with its code in the processor's cache, which saves about a tenth of the CPU time.
 */
export const withOtherArrivals = (): Promise<void> =>
  (endOfLoopTurn ??= setImmediate().then(() => {
    endOfLoopTurn = undefined;
  }));

let lastInLine: Promise<void> = Promise.resolve();

/**
 * Waits in line with other low-priority work. One step is let through on each turn of the event loop, so
 * many such jobs delay a new request no more than one does. Never call it under the write lock.
 */
export function waitInLine(): Promise<void> {
  lastInLine = lastInLine.then(() => setImmediate());
  return lastInLine;
}

/** Time that the thread has spent working, which leaves out waiting for a database server. */
const busyMs = (): number => performance.now() - performance.nodeTiming.idleTime;

/** Measures how long the thread has been kept busy since the slice was made. */
export class TimeSlice {
  readonly #startedAt = busyMs();

  get isUsedUp(): boolean {
    return busyMs() - this.#startedAt >= TIME_SLICE_MS;
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../protocol/errors.ts";
import type { Tx } from "./transaction.ts";

/**
 * Long work under the lock calls `giveWay` between its steps. The thread then serves others for a
 * moment, and if a freeze has come, the work is undone and run again after it.
 */

const SLICE_MS = 10;

/** Enough turns of the loop for a freeze to get from its connection to the queue. */
const REST_MS = 3;

/** Up to this many characters of JSON take a few milliseconds to read, write or hash. */
export const LIGHT_SIZE = 512 * 1024;

/** What the work throws. Whatever catches errors under the lock must let it through. */
export class GaveWay extends Error {}

/** Freezes that never stop coming must not keep one piece of work going round for ever. */
export const MOST_TRIES = 50;

export const keptGivingWay = (): Refusal =>
  new Refusal("unavailable", "Freezes kept arriving and went first, so nothing was changed. Try again.");

const restedAt = new WeakMap<Tx, number>();

/** Timers are checked against the loop's own clock, which long work leaves behind. */
export async function rest(): Promise<void> {
  await sleep(0);
  await sleep(REST_MS);
}

/** `now` is for before a step that is known to be long. */
export async function giveWay(tx: Tx, now = false): Promise<void> {
  if (!tx.isOvertaken) return;
  const last = restedAt.get(tx) ?? performance.now();
  restedAt.set(tx, last);
  if (!now && performance.now() - last < SLICE_MS) return;
  if (!tx.isOvertaken()) await rest();
  if (tx.isOvertaken()) throw new GaveWay();
  restedAt.set(tx, performance.now());
}

/** Waits for work that another thread does, giving way all the while. */
export async function meanwhile<T>(tx: Tx, work: Promise<T>): Promise<T> {
  let isDone = false;
  const end = () => (isDone = true);
  work.then(end, end);
  while (!isDone && tx.isOvertaken) await giveWay(tx, true);
  return work;
}

import { setTimeout as sleep } from "node:timers/promises";
import { HOUR, iso, MINUTE, SECOND } from "../base/time.ts";
import { removeOldSessions } from "../plane/features/upkeep/old-sessions.ts";
import { lastTimeSeen, noteTime, recordRewind, rewindState } from "../plane/features/upkeep/rewind.ts";
import type { Plane } from "../plane/plane.ts";
import type { Rewind } from "../store/clock.ts";
import type { Store } from "../store/store.ts";
import { log, logError } from "./log.ts";

const REMOVAL_PAUSE_MS = 5 * SECOND;

async function watchClock(store: Store): Promise<void> {
  const rewind: Rewind = async (reached, backTo, resume) => {
    await store.write(async (tx) => {
      await rewindState(tx, reached, backTo);
      tx.afterCommit(resume);
    });
    log("error", "clock.set_back", { from: iso(reached), to: iso(backTo) });
    await store.write((tx) => recordRewind(tx, reached, backTo));
  };
  store.clock.watch(await lastTimeSeen(store.reader()), (...step) => rewind(...step).catch(logError));
  await store.clock.settled();
}

/** Starts what a serving instance does by itself. Call the result once the plane is closing. */
export async function startUpkeep({ store, closing }: Plane): Promise<() => Promise<unknown>> {
  const wait = (ms: number) => sleep(ms, true, { signal: closing, ref: false }).catch(() => false);
  async function repeat(firstMs: number, everyMs: number, work: () => unknown): Promise<void> {
    for (let ms = firstMs; await wait(ms); ms = everyMs) await Promise.try(work).catch(logError);
  }
  await watchClock(store);
  const loops = [
    // An idle plane must see time pass too.
    repeat(SECOND, SECOND, () => store.clock.now()),
    // This write also lets SQLite shrink the journal of an idle plane.
    repeat(MINUTE, MINUTE, () => store.write(noteTime)),
    repeat(5 * MINUTE, HOUR, async () => {
      for await (const _ of removeOldSessions(store)) if (!(await wait(REMOVAL_PAUSE_MS))) break;
    }),
  ];
  return async () => {
    await Promise.all([...loops, store.clock.settled()]);
    await store.write(noteTime).catch(() => {});
  };
}

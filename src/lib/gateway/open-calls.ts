import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../base/errors.ts";
import { preloadSessions } from "../plane/features/sessions/sessions.ts";
import { asRefusal } from "../protocol/api/problem.ts";
import { changeCount } from "../store/lookup.ts";
import type { Store } from "../store/store.ts";
import type { Reader } from "../store/transaction.ts";

const CHECK_EVERY_MS = 200;
const CHECK_TIMEOUT_MS = 700;
const TICK_MS = 25;

/** The counter misses a change that Outturn did not make, such as a failover, so what was read is kept only briefly. */
const KEEP_STATE_MS = 2000;

/**
 * Waits for `work`, but not for long. It counts ticks and not the clock: while one large request holds
 * the thread the database's answer lies unread, and that is no reason to cut everyone else's calls.
 */
function withCheckTimeout(work: Promise<unknown>): Promise<unknown> {
  let ticks = 0;
  let timer: NodeJS.Timeout | undefined;
  const tooLong = new Promise<void>((resolve) => {
    timer = setInterval(() => ++ticks * TICK_MS >= CHECK_TIMEOUT_MS && resolve(), TICK_MS);
  });
  return Promise.race([work, tooLong]).finally(() => clearInterval(timer));
}

const unstoredFreeze = () =>
  new Refusal("unavailable", "A freeze is waiting to be stored, so the gateway is ending open calls.");

const stateUnreadable = () =>
  new Refusal("unavailable", "The gateway cannot read the plane's state, so it ends open calls.");

export interface OpenCall {
  sessionId?: string | undefined;
  /** Throws once the call may no longer go on. */
  check(reader: Reader): Promise<unknown>;
  cut(reason: Refusal): void;
}

/** Cuts calls that are under way when their right to run ends, on whichever instance that was decided. */
export class OpenCalls {
  readonly #store: Store;
  /** Reusable slots. A Set keeps deleted calls alive until a full collection, which costs a fifth more CPU time. */
  readonly #slots: (OpenCall | undefined)[] = [];
  readonly #free: number[] = [];
  #watching = false;
  #known: { reader: Reader; changes: number | undefined; at: number } | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Watches a call until the returned function is called. */
  add(call: OpenCall): () => void {
    const slot = this.#free.pop() ?? this.#slots.length;
    this.#slots[slot] = call;
    if (!this.#watching) void this.#watch();
    return () => this.#remove(slot, call);
  }

  #remove(slot: number, call: OpenCall): boolean {
    if (this.#slots[slot] !== call) return false;
    this.#slots[slot] = undefined;
    this.#free.push(slot);
    return true;
  }

  async #watch(): Promise<void> {
    this.#watching = true;
    while (this.#free.length < this.#slots.length) {
      await sleep(CHECK_EVERY_MS, undefined, { ref: false });
      await this.#checkAll();
    }
    this.#watching = false;
  }

  /** One reader for every call. While no authority changes, a round costs a single query. */
  async #currentState(calls: OpenCall[]): Promise<Reader> {
    const reader = this.#store.reader();
    const [changes, at] = [await changeCount(reader), performance.now()];
    const known = this.#known;
    if (known && known.changes === changes && at - known.at < KEEP_STATE_MS)
      return { ...reader, cached: known.reader.cached, forget: known.reader.forget };
    await preloadSessions(reader, [...new Set(calls.flatMap(({ sessionId }) => sessionId ?? []))]);
    this.#known = { reader, changes, at };
    return reader;
  }

  async #checkAll(): Promise<void> {
    const unchecked = new Map(this.#slots.flatMap((call, slot) => (call ? [[call, slot]] : [])));
    const cut = (call: OpenCall, slot: number, reason: Refusal) =>
      this.#remove(slot, call) && call.cut(reason);
    // A freeze that could not be stored is not in what a reader sees.
    if (this.#store.unstored.length > 0) {
      for (const [call, slot] of unchecked) cut(call, slot, unstoredFreeze());
      return;
    }
    if (unchecked.size === 0) return;
    const state = this.#currentState([...unchecked.keys()]);
    const checks = [...unchecked].map(async ([call, slot]) => {
      await state.then(call.check).catch((error) => cut(call, slot, asRefusal(error)));
      unchecked.delete(call);
    });
    await withCheckTimeout(Promise.all(checks));
    for (const [call, slot] of unchecked) cut(call, slot, stateUnreadable());
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import { waitInLine } from "../../scheduling/pause.ts";
import type { Store } from "../../store/store.ts";
import type { Reader } from "../../store/transaction.ts";

const MIN_PAUSE_MS = 40;

/** A round is followed by a pause this many times as long, so looking takes a small part of the plane's time. */
const PAUSE_FACTOR = 10;
const MAX_PAUSE_MS = 500;

/** Reads the state once for all who wait, and gives the keys whose wait goes on. */
export type Look = (reader: Reader, keys: string[]) => Promise<string[]>;

interface Waiter {
  look: Look;
  key: string;
  deadline: number;
  isGone(): boolean;
  resolve(): void;
  reject(error: unknown): void;
}

/** Watches the state for every request that waits, so that thousands of them cost little more than one. */
export class Lookout {
  readonly #store: Store;
  readonly #closing: AbortSignal;
  readonly #waiters = new Set<Waiter>();
  #isWatching = false;

  constructor(store: Store, closing: AbortSignal) {
    [this.#store, this.#closing] = [store, closing];
  }

  /** Waits while `look` gives `key`, until `ms` is over, the caller has gone or the plane stops. */
  waitWhile(look: Look, key: string, ms: number, isGone: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiters.add({ look, key, deadline: performance.now() + ms, isGone, resolve, reject });
      if (!this.#isWatching) void this.#watch();
    });
  }

  async #watch(): Promise<void> {
    this.#isWatching = true;
    while (this.#waiters.size > 0) {
      const [began, committed] = [performance.now(), this.#store.nextCommit()];
      const groups = Map.groupBy(this.#waiters, ({ look }) => look);
      await Promise.all([...groups].map(([look, waiters]) => this.#lookFor(look, waiters)));
      const pauseMs = Math.min(PAUSE_FACTOR * (performance.now() - began), MAX_PAUSE_MS);
      await Promise.all([committed, sleep(Math.max(pauseMs, MIN_PAUSE_MS))]);
    }
    this.#isWatching = false;
  }

  async #lookFor(look: Look, waiters: Waiter[]): Promise<void> {
    try {
      const keys = [...new Set(waiters.map(({ key }) => key))];
      const unchanged = new Set(this.#closing.aborted ? [] : await look(this.#store.reader(), keys));
      const now = performance.now();
      for (const waiter of waiters) {
        if (unchanged.has(waiter.key) && now < waiter.deadline && !waiter.isGone()) continue;
        this.#waiters.delete(waiter);
        // One at a time, or a crowd that wakes together would hold up a freeze.
        void waitInLine().then(waiter.resolve);
      }
    } catch (error) {
      for (const waiter of waiters) if (this.#waiters.delete(waiter)) waiter.reject(error);
    }
  }
}

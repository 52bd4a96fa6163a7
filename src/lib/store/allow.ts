// An allow commits only if the state that it was decided on is still current. So it can be decided outside
// the write lock, from the cache, and checked when its entries are stored.
import type { CompiledQuery, DatabaseConnection } from "kysely";
import { type Backend, type Db, queryBuilder, StorageError } from "./backend.ts";
import { StateCache } from "./cache.ts";
import { readsUncachedTable } from "./cache-rules.ts";
import { type UnlinkedRow, unlinkedRow } from "./chain.ts";
import { Retry } from "./retry.ts";
import { type Reader, RefusalThatCommits, type Tx } from "./transaction.ts";

/** The work writes, or reads something that the counter does not cover. */
class NeedsLock extends Error {}

// Made once, because taking a stack trace would cost more than the decision.
const NEEDS_LOCK = new NeedsLock();

const needsLock = (): never => {
  throw NEEDS_LOCK;
};

/** What a piece of work came to, on the state at `version`. */
export interface Decision<T> {
  version: string;
  entries: UnlinkedRow[];
  /** Call it once the entries are stored. It gives the work's result, or throws what the work threw. */
  finish(): T;
}

/** What this instance has read of the committed state, since it saw that state at `version`. */
export class SharedState {
  #version = "";
  #cache = new StateCache();
  readonly #anyRead: Db;
  readonly #coveredReads: Db;

  constructor(backend: Backend, execute: DatabaseConnection["executeQuery"]) {
    this.#anyRead = queryBuilder(backend, <Row>(query: CompiledQuery) => {
      this.#cache.noteQuery(query.sql);
      return execute<Row>(query);
    });
    this.#coveredReads = queryBuilder(backend, async <Row>(query: CompiledQuery) =>
      query.query.kind === "SelectQueryNode" && !readsUncachedTable(query.sql)
        ? execute<Row>(query)
        : needsLock(),
    );
  }

  /**
   * Values are read after their version was seen, so they are of that version or a later one. If a commit then
   * finds the version unchanged, they were all of that one.
   */
  readonly saw = (version: string): void => {
    if (version !== this.#version) [this.#version, this.#cache] = [version, new StateCache()];
  };

  /** For preparing a call. It may be out of date, and allows nothing. */
  reader(base: Reader): Reader {
    return { ...base, db: this.#anyRead, cached: this.#cache.get, forget: this.#cache.forget };
  }

  /** Runs work on this state. Undefined if it must run under the write lock instead. */
  async decide<T>(work: (tx: Tx) => Promise<T>, base: Reader): Promise<Decision<T> | undefined> {
    const version = this.#version;
    const entries: UnlinkedRow[] = [];
    const actions: (() => void)[] = [];
    const tx: Tx = {
      db: this.#coveredReads,
      now: base.now,
      isLowOnDisk: base.isLowOnDisk,
      cached: this.#cache.get,
      forget: this.#cache.forget,
      longRead: needsLock,
      outsideLock: needsLock,
      record: (type, fields) => void entries.push(unlinkedRow(base.now, type, fields)),
      afterCommit: (action) => void actions.push(action),
      insertRow: needsLock,
      extendLease: needsLock,
      useOnce: needsLock,
    };
    const runActions = () => {
      for (const action of actions) action();
    };
    try {
      const value = await work(tx);
      const finish = () => {
        runActions();
        return value;
      };
      return { version, entries, finish };
    } catch (error) {
      if (error instanceof NeedsLock || error instanceof Retry) return undefined;
      if (error instanceof StorageError) throw error;
      // A refusal is checked too, or a stale cache could refuse after a lift.
      if (!(error instanceof RefusalThatCommits)) [entries.length, actions.length] = [0, 0];
      const finish = () => {
        runActions();
        throw error;
      };
      return { version, entries, finish };
    }
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../base/time.ts";
import { type Backend, runSql, StorageError, withConnection } from "./backend.ts";
import { tableNames } from "./migrate.ts";

/** No decision reads these, and they can be very large. */
const HISTORY = new Set(["archived_links", "audit", "entry_names", "stretch_calls", "stretches"]);

const RECHECK_MS = MINUTE;

/** Checks of the state are spaced so that they take at most one part in this many of the time. */
const RECHECK_FACTOR = 100;

/** A check of the history that takes longer goes on, and the next question gets its answer. */
const HISTORY_WAIT_MS = 5 * SECOND;

type Part = "state" | "history";

/** Looks for damaged pages, without the write lock. The cache would hide them until the next change. */
export class DamageCheck {
  readonly #backend: Backend;
  readonly #running = new Map<Part, Promise<StorageError | undefined>>();
  #dueAt: number | undefined;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Throws if a query or a recent check met damage. Only the first call waits for a check. */
  async requireNoneKnown(): Promise<void> {
    if (this.#dueAt === undefined) await this.#check("state");
    else if (performance.now() >= this.#dueAt) void this.#check("state");
    if (this.#backend.damage) throw this.#backend.damage;
  }

  /** Checks every table now, and throws if one is damaged. */
  async requireNone(): Promise<void> {
    const fault = await this.#check("state");
    if (fault) throw fault;
    await Promise.race([this.#check("history"), sleep(HISTORY_WAIT_MS, undefined, { ref: false })]);
    if (this.#backend.damage) throw this.#backend.damage;
  }

  #check(part: Part): Promise<StorageError | undefined> | undefined {
    if (this.#backend.damage) return undefined;
    return this.#running.getOrInsertComputed(part, () =>
      this.#read(part).finally(() => this.#running.delete(part)),
    );
  }

  /** Gives the fault that stopped it, if one did. */
  async #read(part: Part): Promise<StorageError | undefined> {
    const [backend, began] = [this.#backend, performance.now()];
    try {
      const all = await withConnection(backend.readers, (connection) => tableNames(backend, connection));
      const tables = all.filter((table) => HISTORY.has(table) === (part === "history"));
      if (backend.checkTables) await backend.checkTables(tables);
      else
        for (const table of tables)
          await withConnection(backend.readers, (connection) =>
            runSql(connection, `select count(t.*) from "${table}" t`),
          );
      return undefined;
    } catch (error) {
      return new StorageError(backend, error);
    } finally {
      const ended = performance.now();
      if (part === "state") this.#dueAt = ended + Math.max(RECHECK_MS, RECHECK_FACTOR * (ended - began));
    }
  }
}

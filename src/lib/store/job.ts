import { isDeepStrictEqual } from "node:util";
import { CompiledQuery, type DatabaseConnection, type QueryResult } from "kysely";
import { pause, TimeSlice } from "../scheduling/pause.ts";
import { TIME_SLICE_MS } from "../scheduling/thresholds.ts";
import { type Backend, type Db, runSql, StorageError } from "./backend.ts";
import { insertion, type TableWithId } from "./by-id.ts";
import type { StateCache } from "./cache.ts";
import { invalidatesCache } from "./cache-rules.ts";
import { type UnlinkedRow, unlinkedRow } from "./chain.ts";
import { Retry } from "./retry.ts";
import { digestOf, sweepIfDue } from "./single-use.ts";
import { RefusalThatCommits, type Tx } from "./transaction.ts";

/** One call of `Store.write`, waiting for its turn. */
export interface Job {
  work(tx: Tx): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  /** If it cannot be stored, the other jobs of its batch fail with it. */
  failsBatch?: boolean;
  /** The transaction is for this job alone, and does not commit if the job throws. */
  ownsTransaction?: boolean;
  /** Given for a job that must make way for a freeze. */
  isUrgentWaiting?: (() => boolean) | undefined;
  /** What `outsideLock` has computed for it. Without this list, such work is done under the lock. */
  slowResults?: { input: unknown; value: unknown }[];
}

/** What the jobs of one batch share. */
export interface BatchContext {
  backend: Backend;
  connection: DatabaseConnection;
  /** Sends each query to `execute` of the job that is running. */
  db: Db;
  cache: StateCache;
}

const SAVEPOINT = CompiledQuery.raw("savepoint job");

function sizeOf({ parameters }: CompiledQuery): number {
  let bytes = 0;
  for (const value of parameters) if (typeof value === "string") bytes += Buffer.byteLength(value);
  return bytes;
}

/** One attempt at a job, inside its batch's transaction. It is undone by itself if it fails. */
export class JobRun {
  entries: UnlinkedRow[] = [];
  /** What to call once the batch is durable. The last of them answers the job's caller. */
  afterCommit: (() => void)[] = [];
  invalidatedCache = false;
  bytesWritten = 0;

  readonly #job: Job;
  readonly #context: BatchContext;
  readonly #startedAt = performance.now();
  #slice = new TimeSlice();
  #pausing: Promise<void> | undefined;
  #hasPaused = false;
  #hasSavepoint = false;
  #hasEnded = false;
  /** Rows that were inserted before the savepoint. */
  readonly #inserted: { table: TableWithId; id: string }[] = [];
  /** Remembered here, so that it takes effect even if the work catches it. */
  #interruption: StorageError | Retry | undefined;

  constructor(job: Job, context: BatchContext) {
    this.#job = job;
    this.#context = context;
  }

  /** Throws only if the whole transaction must be given up. */
  async run(now: number, isLowOnDisk: boolean): Promise<void> {
    const job = this.#job;
    let answer: () => void;
    let keep = true;
    try {
      const value = await job.work(this.#transaction(now, isLowOnDisk));
      answer = () => job.resolve(value);
    } catch (error) {
      if (job.ownsTransaction) throw error;
      answer = () => job.reject(error);
      keep = error instanceof RefusalThatCommits;
    }
    // Committing long work takes a while too.
    if (keep && this.#isLong()) await this.#yieldToUrgent();
    this.#hasEnded = true;

    const interruption = this.#interruption;
    if (interruption instanceof StorageError) throw interruption;
    if (interruption) answer = () => job.reject(interruption);
    if (interruption || !keep) await this.#undo();
    if (this.#hasSavepoint) await runSql(this.#context.connection, "release savepoint job");
    // A freeze that waited for a long job's commit should not also wait for its reply to be written.
    this.afterCommit.push(this.#hasPaused ? () => void pause().then(answer) : answer);
  }

  /** Executes one of the work's queries. Between any two, long work makes way for a freeze. */
  async execute<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.#isLong()) await this.#yieldToUrgent();
    if (query.query.kind === "SelectQueryNode") {
      this.#context.cache.noteQuery(query.sql);
      return this.#send(query);
    }
    const result = await this.#write<Row>(query);
    if (invalidatesCache(query.query)) {
      this.invalidatedCache = true;
      this.#context.cache.clear();
    }
    return result;
  }

  #transaction(now: number, isLowOnDisk: boolean): Tx {
    const { db, cache } = this.#context;
    return {
      db,
      now,
      isLowOnDisk,
      cached: cache.get,
      forget: cache.forget,
      longRead: (query) => query.execute(),
      outsideLock: (input, work) => this.#outsideLock(input, work),
      record: (type, fields) => void this.entries.push(unlinkedRow(now, type, fields)),
      afterCommit: (action) => void this.afterCommit.push(action),
      insertRow: (table, row) => this.#insertRow(table, row),
      extendLease: async (id, leased_until) => {
        const update = db.updateTable("sessions").set({ leased_until }).where("id", "=", id);
        await this.#write(update.where("leased_until", "<", leased_until).compile());
      },
      useOnce: async (value, keepUntil) => {
        const sweep = sweepIfDue(db, now);
        if (sweep) await this.#write(sweep);
        return this.#insertRow("spent", { id: digestOf(value), keep_until: keepUntil });
      },
    };
  }

  async #outsideLock<T>(input: unknown, work: () => Promise<T>): Promise<T> {
    const results = this.#job.slowResults;
    if (!results) return work();
    const known = results.find((result) => isDeepStrictEqual(result.input, input));
    if (known) return known.value as T;
    this.#interruption ??= new Retry(async () => void results.push({ input, value: await work() }));
    throw this.#interruption;
  }

  #isLong(): boolean {
    return this.#job.isUrgentWaiting !== undefined && performance.now() - this.#startedAt >= TIME_SLICE_MS;
  }

  /** Pauses so that a freeze can arrive, and interrupts the job if one has. */
  async #yieldToUrgent(): Promise<void> {
    if (!this.#job.isUrgentWaiting?.() && this.#slice.isUsedUp) {
      this.#hasPaused = true;
      this.#pausing ??= pause().then(() => {
        this.#slice = new TimeSlice();
        this.#pausing = undefined;
      });
      await this.#pausing;
    }
    if (this.#job.isUrgentWaiting?.()) this.#interruption ??= new Retry();
  }

  async #write<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    // Not for a job that only reads, which most do.
    if (!this.#hasSavepoint) {
      this.#requireRunning();
      this.#hasSavepoint = true;
      await this.#send(SAVEPOINT);
    }
    this.bytesWritten += sizeOf(query);
    return this.#send(query);
  }

  /** A savepoint would add a fifth to the cost of a job that only inserts, so the row is undone by deleting it. */
  async #insertRow<Row extends { id: string }>(table: TableWithId, row: Row): Promise<boolean> {
    const query = insertion(this.#context.db, table, row);
    const needsDeleting = !this.#hasSavepoint;
    if (!(await this.#send(query)).numAffectedRows) return false;
    if (needsDeleting) this.#inserted.push({ table, id: row.id });
    this.bytesWritten += sizeOf(query);
    return true;
  }

  #requireRunning(): void {
    if (this.#hasEnded) throw new Error("A transaction was used after its job ended");
    if (this.#interruption) throw this.#interruption;
  }

  async #send<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    this.#requireRunning();
    try {
      return await this.#context.connection.executeQuery<Row>(query);
    } catch (error) {
      this.#interruption = new StorageError(this.#context.backend, error);
      throw this.#interruption;
    }
  }

  async #undo(): Promise<void> {
    [this.entries, this.afterCommit, this.invalidatedCache] = [[], [], false];
    const { connection, db, cache } = this.#context;
    if (this.#hasSavepoint) await runSql(connection, "rollback to savepoint job");
    for (const { table, id } of this.#inserted) {
      await connection.executeQuery(db.deleteFrom(table).where("id", "=", id).compile());
    }
    if (this.#hasSavepoint || this.#inserted.length > 0) cache.clear();
  }
}

import type { DatabaseConnection } from "kysely";
import { LARGE_COMMIT_BYTES, TIME_SLICE_MS } from "../scheduling/thresholds.ts";
import { type Backend, type Db, inTransaction, queryBuilder, StorageError, versionOf } from "./backend.ts";
import { StateCache } from "./cache.ts";
import { Chain, type Head, type UnlinkedRow } from "./chain.ts";
import type { Clock } from "./clock.ts";
import type { DiskReserve } from "./disk-reserve.ts";
import { INDEX_BATCH_SIZE } from "./entry-names.ts";
import { type Job, JobRun } from "./job.ts";

/** About what an entry takes beside its body, indexes included. */
const ENTRY_OVERHEAD_BYTES = 400;

const sizeOf = (entries: UnlinkedRow[]): number =>
  entries.reduce((sum, { body }) => sum + body.length + ENTRY_OVERHEAD_BYTES, 0);

/** An allow that was decided outside the lock. It resolves to whether its state was still current. */
export interface DecidedJob {
  version: string;
  entries: UnlinkedRow[];
  resolve(isCurrent: boolean): void;
  reject(error: unknown): void;
}

export type AnyJob = Job | DecidedJob;

export interface BatchResult {
  /** Jobs that were not reached, or that another job's storage fault undid. */
  unfinished: AnyJob[];
  /** The fault, if not even the lock could be taken. */
  outage?: StorageError | undefined;
  /** Enough entries have been added to index their names. */
  isIndexDue?: boolean;
}

type Outcome = Pick<JobRun, "entries" | "afterCommit" | "invalidatedCache" | "bytesWritten">;

const outcomeOf = (job: DecidedJob, isCurrent: boolean): Outcome => ({
  entries: isCurrent ? job.entries : [],
  afterCommit: [() => job.resolve(isCurrent)],
  invalidatedCache: false,
  bytesWritten: 0,
});

/** Runs many jobs in one transaction, so that they share one lock and one flush to disk. */
export class Batcher {
  readonly #backend: Backend;
  readonly #reserve: DiskReserve;
  readonly #clock: Clock;
  readonly #db: Db;
  readonly #chain: Chain;
  readonly #cache = new StateCache();
  readonly #onCommit: (version: string) => void;
  /** Of the state as of the last commit, which is what the cache holds. */
  #version = "";
  #running: JobRun | undefined;

  constructor(backend: Backend, reserve: DiskReserve, clock: Clock, onCommit: (version: string) => void) {
    this.#backend = backend;
    this.#reserve = reserve;
    this.#clock = clock;
    this.#onCommit = onCommit;
    this.#db = queryBuilder(backend, (query) => {
      if (!this.#running) throw new Error("A transaction was used after its job ended");
      return this.#running.execute(query);
    });
    this.#chain = new Chain(this.#db);
  }

  /** Runs jobs in order until a time slice is used up, commits them, and then answers their callers. */
  async run(jobs: AnyJob[]): Promise<BatchResult> {
    const outcomes: Outcome[] = [];
    let current: Job | undefined;
    let isLocked = false;
    let isIndexDue = false;
    try {
      this.#version = await inTransaction(this.#backend, async (connection, stamp) => {
        isLocked = true;
        const first = await this.#chain.head(connection);
        const version = versionOf(first.changes, stamp);
        if (this.#version !== version) this.#cache.clear();
        // First, so that a job that reads the audit log finds all of it.
        const head = await this.#append(connection, first, await this.#chain.takeUnchained(connection));
        let changes = head.changes;
        let startedAt: number | undefined;
        for (const job of jobs) {
          if ("version" in job) {
            outcomes.push(outcomeOf(job, job.version === version && changes === head.changes));
            continue;
          }
          // By the clock, because waiting for a database server keeps a freeze out too, on any instance.
          if (startedAt !== undefined && performance.now() - startedAt >= TIME_SLICE_MS) break;
          // Urgent jobs come first, and are not counted, so that a flood of them cannot shut out the rest.
          if (job.isUrgentWaiting) startedAt ??= performance.now();
          // Before each job, as one transaction can hold enough large requests to use up the reserve.
          await this.#measureIfDue(connection);
          current = job;
          const run = await this.#runJob(job, connection);
          current = undefined;
          outcomes.push(run);
          if (run.invalidatedCache) changes += 1;
        }
        const last = await this.#finish(connection, head, changes, outcomes);
        isIndexDue = Math.floor(last.seq / INDEX_BATCH_SIZE) > Math.floor(first.seq / INDEX_BATCH_SIZE);
        return versionOf(changes, stamp);
      });
    } catch (error) {
      this.#version = "";
      const fault = error instanceof StorageError ? error : new StorageError(this.#backend, error);
      const failed = current && !current.failsBatch ? [current] : jobs;
      for (const job of failed) job.reject(fault);
      return {
        unfinished: jobs.filter((job) => !failed.includes(job)),
        outage: isLocked ? undefined : fault,
      };
    }
    this.#onCommit(this.#version);
    for (const { afterCommit } of outcomes) for (const action of afterCommit) action();
    return { unfinished: jobs.slice(outcomes.length), isIndexDue };
  }

  /** Stores the jobs' entries and the counter. */
  async #finish(
    connection: DatabaseConnection,
    head: Head,
    changes: number,
    outcomes: Outcome[],
  ): Promise<Head> {
    const { sharedCommits } = this.#backend;
    const isChange = changes !== head.changes;
    // Allows of the old state come before the change in the chain, and none can commit after it.
    if (isChange) await sharedCommits?.exclude(connection);
    const earlier = isChange && sharedCommits ? await this.#chain.takeUnchained(connection) : [];
    const entries = [...earlier, ...outcomes.flatMap((outcome) => outcome.entries)];
    await this.#measureIfDue(connection);
    if (outcomes.reduce((sum, { bytesWritten }) => sum + bytesWritten, sizeOf(entries)) > LARGE_COMMIT_BYTES)
      this.#backend.beforeLargeCommit?.();
    return this.#append(connection, { ...head, changes }, entries, isChange);
  }

  async #append(
    connection: DatabaseConnection,
    head: Head,
    entries: UnlinkedRow[],
    isChange = false,
  ): Promise<Head> {
    this.#reserve.spend(sizeOf(entries));
    return entries.length > 0 || isChange ? this.#chain.append(connection, head, entries) : head;
  }

  async #measureIfDue(connection: DatabaseConnection): Promise<void> {
    if (this.#reserve.isDue(Date.now())) await this.#reserve.measure(this.#backend, connection);
  }

  async #runJob(job: Job, connection: DatabaseConnection): Promise<JobRun> {
    const run = new JobRun(job, { backend: this.#backend, connection, db: this.#db, cache: this.#cache });
    this.#running = run;
    try {
      await run.run(this.#clock.now(), this.#reserve.reached);
    } finally {
      this.#running = undefined;
    }
    this.#reserve.spend(run.bytesWritten);
    return run;
  }
}

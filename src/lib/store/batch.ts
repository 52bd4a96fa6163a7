import type { DatabaseConnection } from "kysely";
import { TimeSlice } from "../scheduling/pause.ts";
import { LARGE_COMMIT_BYTES, TIME_SLICE_MS } from "../scheduling/thresholds.ts";
import { type Backend, type Db, inTransaction, queryBuilder, StorageError } from "./backend.ts";
import { StateCache } from "./cache.ts";
import { Chain } from "./chain.ts";
import type { DiskReserve } from "./disk-reserve.ts";
import { INDEX_BATCH_SIZE } from "./entry-names.ts";
import { type Job, JobRun } from "./job.ts";

/** About what an entry takes beside its body, indexes included. */
const ENTRY_OVERHEAD_BYTES = 400;

export interface BatchResult {
  /** Jobs that were not reached, or that another job's storage fault undid. */
  unfinished: Job[];
  /** The fault, if not even the lock could be taken. */
  outage?: StorageError | undefined;
  /** Enough entries have been added to index their names. */
  isIndexDue?: boolean;
}

/** Runs many jobs in one transaction, so that they share one lock and one flush to disk. */
export class Batcher {
  /** Names the state as of the last commit. It changes whenever cached values may have become wrong. */
  version = "";

  readonly #backend: Backend;
  readonly #reserve: DiskReserve;
  readonly #db: Db;
  readonly #chain: Chain;
  readonly #cache = new StateCache();
  #running: JobRun | undefined;

  constructor(backend: Backend, reserve: DiskReserve) {
    this.#backend = backend;
    this.#reserve = reserve;
    this.#db = queryBuilder(backend, (query) => {
      if (!this.#running) throw new Error("A transaction was used after its job ended");
      return this.#running.execute(query);
    });
    this.#chain = new Chain(this.#db);
  }

  /** Runs jobs in order until a time slice is used up, commits them, and then answers their callers. */
  async run(jobs: Job[]): Promise<BatchResult> {
    const runs: JobRun[] = [];
    let current: Job | undefined;
    let isLocked = false;
    let isIndexDue = false;
    try {
      this.version = await inTransaction(this.#backend, async (connection, stamp) => {
        isLocked = true;
        const head = await this.#chain.head(connection);
        if (this.version !== `${head.changes} ${stamp}`) this.#cache.clear();
        let slice: TimeSlice | undefined;
        for (const job of jobs) {
          if (slice?.isUsedUp) break;
          // Waiting for a database server keeps the thread idle, but keeps a freeze out all the same.
          if (slice && slice.wallMs >= TIME_SLICE_MS && job.isUrgentWaiting?.()) break;
          // Urgent jobs come first, and are not counted, so that a flood of them cannot shut out the rest.
          if (job.isUrgentWaiting) slice ??= new TimeSlice();
          // Before each job, as one transaction can hold enough large requests to use up the reserve.
          if (this.#reserve.isDue(Date.now())) await this.#reserve.measure(this.#backend, connection);
          current = job;
          runs.push(await this.#runJob(job, connection));
          current = undefined;
        }

        const entries = runs.flatMap((run) => run.entries);
        const changes = head.changes + runs.filter((run) => run.invalidatedCache).length;
        if (entries.length > 0 || changes !== head.changes) {
          await this.#chain.append(connection, { ...head, changes }, entries);
        }
        const entryBytes = entries.reduce((sum, { body }) => sum + body.length + ENTRY_OVERHEAD_BYTES, 0);
        this.#reserve.spend(entryBytes);
        if (runs.reduce((sum, run) => sum + run.bytesWritten, entryBytes) > LARGE_COMMIT_BYTES) {
          this.#backend.beforeLargeCommit?.();
        }
        isIndexDue = (head.seq % INDEX_BATCH_SIZE) + entries.length >= INDEX_BATCH_SIZE;
        return `${changes} ${stamp}`;
      });
    } catch (error) {
      this.version = "";
      const fault = error instanceof StorageError ? error : new StorageError(this.#backend, error);
      const failed = current && !current.failsBatch ? [current] : jobs;
      for (const job of failed) job.reject(fault);
      return {
        unfinished: jobs.filter((job) => !failed.includes(job)),
        outage: isLocked ? undefined : fault,
      };
    }
    for (const run of runs) for (const action of run.afterCommit) action();
    return { unfinished: jobs.slice(runs.length), isIndexDue };
  }

  async #runJob(job: Job, connection: DatabaseConnection): Promise<JobRun> {
    const run = new JobRun(job, { backend: this.#backend, connection, db: this.#db, cache: this.#cache });
    this.#running = run;
    try {
      await run.run(Date.now(), this.#reserve.reached);
    } finally {
      this.#running = undefined;
    }
    this.#reserve.spend(run.bytesWritten);
    return run;
  }
}

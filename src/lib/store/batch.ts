import { CompiledQuery, type DatabaseConnection, type QueryResult } from "kysely";
import { type Backend, type Db, inTransaction, queryBuilder, runSql, StorageFault } from "./backend.ts";
import { insertion, type TableWithId } from "./by-id.ts";
import { Chain, type UnlinkedRow, unlinkedRow } from "./chain.ts";
import { NAMED_TOGETHER } from "./entry-names.ts";
import { Kept, type Key } from "./kept.ts";
import type { Reserve } from "./reserve.ts";
import { RefusalThatCommits, type Tx } from "./transaction.ts";

/** About what an entry takes beside its body, indexes included. */
const ENTRY_OVERHEAD_BYTES = 400;

const LARGE_COMMIT_BYTES = 2 * 1024 * 1024;

export interface Job {
  work(tx: Tx): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  /** If it cannot be stored, its neighbours fail with it. */
  essential?: boolean;
  /** The transaction is for this job alone, and does not commit if the job throws. */
  sole?: boolean;
  isOvertaken?: Tx["isOvertaken"];
}

export interface BatchResult {
  /** Jobs that a neighbour's fault undid. */
  again: Job[];
  /** The fault, if not even the lock could be had. */
  outage?: StorageFault | undefined;
  /** Enough entries have been made to index their names. */
  namesDue?: boolean;
}

/** What the job that is running has done so far. */
interface Progress {
  connection: DatabaseConnection;
  /** The rows that it added before it had a savepoint. */
  added: { table: TableWithId; id: string }[];
  /** It has a savepoint. */
  wrote: boolean;
  changed: boolean;
  fault: StorageFault | undefined;
}

/** What the jobs so far have left for the commit, and for after it. */
interface Outcomes {
  rows: UnlinkedRow[];
  settlements: (() => void)[];
}

const SAVEPOINT = CompiledQuery.raw("savepoint job");

function sizeOf({ parameters }: CompiledQuery): number {
  let bytes = 0;
  for (const value of parameters) if (typeof value === "string") bytes += Buffer.byteLength(value);
  return bytes;
}

/** Runs many jobs in one transaction, so that they share one lock and one flush to disk. */
export class Batcher {
  readonly #backend: Backend;
  readonly #reserve: Reserve;
  readonly #db: Db;
  readonly #quietDb: Db;
  readonly #chain: Chain;
  readonly #cache = new Kept();
  /** The state that the cache was read from. */
  #cachedAt = "";
  #running: Progress | undefined;
  /** About how much the transaction has written. */
  #bytes = 0;

  constructor(backend: Backend, reserve: Reserve) {
    this.#backend = backend;
    this.#reserve = reserve;
    this.#db = queryBuilder(backend, (query) => this.#execute(query, true));
    this.#quietDb = queryBuilder(backend, (query) => this.#execute(query, false));
    this.#chain = new Chain(this.#db);
  }

  /** Settles the jobs once they are durable. */
  async run(jobs: Job[]): Promise<BatchResult> {
    const outcomes: Outcomes = { rows: [], settlements: [] };
    const { rows, settlements } = outcomes;
    let faulty: Job | undefined;
    let locked = false;
    let namesDue = false;
    try {
      await inTransaction(this.#backend, async (connection, stamp) => {
        locked = true;
        this.#bytes = 0;
        const head = await this.#chain.head(connection);
        if (this.#cachedAt !== `${head.changes} ${stamp}`) this.#forget();
        let changes = head.changes;
        for (const job of jobs) {
          const now = Date.now();
          // Before each, as one transaction can hold enough large requests to use up the reserve.
          if (this.#reserve.isDue(now)) await this.#reserve.measure(this.#backend, connection);
          faulty = job.essential ? undefined : job;
          if (await this.#runJob(job, connection, outcomes, now)) changes += 1;
          faulty = undefined;
        }
        if (rows.length > 0 || changes !== head.changes) {
          await this.#chain.append(connection, { ...head, changes }, rows);
        }
        namesDue = (head.seq % NAMED_TOGETHER) + rows.length >= NAMED_TOGETHER;
        for (const { body } of rows) this.#spend(body.length + ENTRY_OVERHEAD_BYTES);
        if (this.#bytes > LARGE_COMMIT_BYTES) this.#backend.beforeLargeCommit?.();
        this.#cachedAt = `${changes} ${stamp}`;
      });
    } catch (error) {
      this.#forget();
      const fault = error instanceof StorageFault ? error : new StorageFault(this.#backend, error);
      for (const job of faulty ? [faulty] : jobs) job.reject(fault);
      return {
        again: faulty ? jobs.filter((job) => job !== faulty) : [],
        outage: locked ? undefined : fault,
      };
    }
    for (const settle of settlements) settle();
    return { again: [], namesDue };
  }

  #spend(bytes: number): void {
    this.#bytes += bytes;
    this.#reserve.spend(bytes);
  }

  #txOf({ isOvertaken }: Job, { rows, settlements }: Outcomes, now: number): Tx {
    return {
      db: this.#db,
      quietDb: this.#quietDb,
      now,
      lowOnRoom: this.#reserve.reached,
      cached: this.#cached,
      isOvertaken,
      add: this.#add,
      record: (type, fields) => void rows.push(unlinkedRow(now, type, fields)),
      afterCommit: (action) => void settlements.push(action),
    };
  }

  /** Returns whether the job changed state that caches hang on. Throws only on a storage fault. */
  async #runJob(job: Job, connection: DatabaseConnection, outcomes: Outcomes, now: number) {
    const progress: Progress = { connection, added: [], wrote: false, changed: false, fault: undefined };
    const { rows, settlements } = outcomes;
    const rowsBefore = rows.length;
    const settlementsBefore = settlements.length;
    this.#running = progress;
    try {
      const value = await job.work(this.#txOf(job, outcomes, now));
      settlements.push(() => job.resolve(value));
    } catch (error) {
      if (job.sole) throw error;
      const undo = !(error instanceof RefusalThatCommits);
      if (undo) [rows.length, settlements.length] = [rowsBefore, settlementsBefore];
      settlements.push(() => job.reject(error));
      if (undo && !progress.fault) await this.#undo(progress);
    } finally {
      this.#running = undefined;
    }
    // Even if the job caught the fault, the transaction may be gone.
    if (progress.fault) throw progress.fault;
    if (progress.wrote) await runSql(connection, "release savepoint job");
    return progress.changed;
  }

  async #undo(progress: Progress): Promise<void> {
    const { connection, wrote, added } = progress;
    if (wrote) await runSql(connection, "rollback to savepoint job");
    for (const { table, id } of added.toReversed())
      await connection.executeQuery(this.#db.deleteFrom(table).where("id", "=", id).compile());
    if (wrote || added.length > 0) this.#forget();
    progress.changed = false;
  }

  #progress(): Progress {
    if (!this.#running) throw new Error("A transaction was used after its job ended");
    if (this.#running.fault) throw this.#running.fault;
    return this.#running;
  }

  async #send<Row>(progress: Progress, query: CompiledQuery): Promise<QueryResult<Row>> {
    try {
      return await progress.connection.executeQuery<Row>(query);
    } catch (error) {
      progress.fault ??= new StorageFault(this.#backend, error);
      throw progress.fault;
    }
  }

  async #execute<Row>(query: CompiledQuery, changesState: boolean): Promise<QueryResult<Row>> {
    const progress = this.#progress();
    if (query.query.kind === "SelectQueryNode") return this.#send(progress, query);
    if (!progress.wrote) {
      progress.wrote = true;
      await this.#send(progress, SAVEPOINT);
    }
    const result = await this.#send<Row>(progress, query);
    this.#spend(sizeOf(query));
    if (changesState) {
      progress.changed = true;
      this.#forget();
    }
    return result;
  }

  /** A savepoint copies every page that is then touched. A new row needs none, as it can be deleted. */
  readonly #add: Tx["add"] = async (table, row) => {
    const progress = this.#progress();
    const query = insertion(this.#db, table, row);
    const beforeSavepoint = !progress.wrote;
    if (!(await this.#send(progress, query)).numAffectedRows) return false;
    if (beforeSavepoint) progress.added.push({ table, id: (row as { id: string }).id });
    this.#spend(sizeOf(query));
    return true;
  };

  readonly #cached: Tx["cached"] = (key, load) => this.#cache.get(key) ?? this.#keep(key, load());

  async #keep<T>(key: Key, loading: Promise<T>): Promise<T> {
    const value = await loading;
    if (value !== undefined) this.#cache.set(key, loading);
    return value;
  }

  #forget(): void {
    this.#cachedAt = "";
    this.#cache.clear();
  }
}

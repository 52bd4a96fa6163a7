import { setImmediate as nextTick } from "node:timers/promises";
import type { CompiledQuery, DatabaseConnection } from "kysely";
import { Refusal } from "../protocol/errors.ts";
import {
  type Backend,
  closeBackend,
  type Db,
  inTransaction,
  queryBuilder,
  StorageFault,
  withConnection,
} from "./backend.ts";
import { Batcher, type Job } from "./batch.ts";
import { indexNames } from "./entry-names.ts";
import { GaveWay, keptGivingWay, MOST_TRIES } from "./give-way.ts";
import { Kept } from "./kept.ts";
import { migrate, requireEmpty, upgrade } from "./migrate.ts";
import { Reserve, USUAL_RESERVE_BYTES } from "./reserve.ts";
import type { Reader, Tx } from "./transaction.ts";

const JOBS_PER_BATCH = 256;

/** Of the event loop, while a batch gathers. */
const MOST_TURNS = 8;

/** How soon a commit by another instance is noticed, and how often owed work is tried again. */
const POLL_MS = 250;

type Work<T> = (tx: Tx) => Promise<T>;

/** What a new database gets before its first write. */
export type Filling = (backend: Backend, connection: DatabaseConnection) => Promise<void>;

export class Store {
  readonly backend: Backend;
  readonly reserve: Reserve;
  readonly #committed: Db;
  readonly #batcher: Batcher;
  readonly #waiters = new Set<() => void>();
  /** Work that failed for want of storage, and leads every transaction until one commits. */
  readonly #owed = new Map<string, Job>();
  #urgent: Job[] = [];
  #queue: Job[] = [];
  /** Urgent work is in the batch that runs, and waits for the rest of it. */
  #leadsBatch = false;
  #draining: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;

  /** Opens a plane's database, and brings its schema up to date. */
  static async open(backend: Backend, reserveBytes = USUAL_RESERVE_BYTES): Promise<Store> {
    await Promise.all([backend.writers.init(), backend.readers.init()]);
    try {
      await inTransaction(backend, (connection) => upgrade(backend, connection));
    } catch (error) {
      await closeBackend(backend);
      throw error instanceof Refusal ? error : new StorageFault(backend, error);
    }
    return new Store(backend, reserveBytes);
  }

  /**
   * Fills an empty database and makes its first write in one transaction, so that no instance ever
   * sees the one without the other, and a failure leaves it empty.
   */
  static async create<T>(
    backend: Backend,
    first: (tx: Tx, store: Store) => Promise<T>,
    fill: Filling = migrate,
  ) {
    await Promise.all([backend.writers.init(), backend.readers.init()]);
    const begin = async (connection: DatabaseConnection) => {
      const stamp = await backend.begin(connection);
      await requireEmpty(backend, connection);
      await fill(backend, connection);
      return stamp;
    };
    const store = new Store({ ...backend, begin }, 0);
    try {
      return await new Promise<T>((resolve, reject) =>
        store.#batcher.run([{ work: (tx) => first(tx, store), resolve, reject, sole: true }]),
      );
    } catch (error) {
      throw error instanceof StorageFault && error.cause instanceof Refusal ? error.cause : error;
    } finally {
      await store.close();
    }
  }

  private constructor(backend: Backend, reserveBytes: number) {
    this.backend = backend;
    this.reserve = new Reserve(reserveBytes);
    this.#batcher = new Batcher(backend, this.reserve);
    this.#committed = queryBuilder(backend, <Row>(query: CompiledQuery) =>
      withConnection(backend.readers, (connection) => connection.executeQuery<Row>(query)).catch((error) => {
        throw new StorageFault(backend, error);
      }),
    );
  }

  /** What is committed, without the lock. Enough to show things, never to allow them. */
  reader(): Reader {
    const kept = new Kept();
    return {
      db: this.#committed,
      now: Date.now(),
      lowOnRoom: this.reserve.reached,
      cached: (key, load) => kept.get(key) ?? kept.set(key, load()),
    };
  }

  /** The one write path. It resolves once the work is durable; if the work throws, none of it is kept. */
  write<T>(work: Work<T>): Promise<T> {
    return this.#enqueue(this.#queue, work, this.#isOvertaken);
  }

  /** The same, ahead of everything that is waiting. */
  writeFirst<T>(work: Work<T>): Promise<T> {
    return this.#enqueue(this.#urgent, work);
  }

  /**
   * Keeps work that could not be stored. No other write succeeds here before it has run, and so
   * nothing is allowed. Work under a key that is already owed is dropped.
   */
  owe(key: string, work: Work<unknown>): void {
    if (this.#owed.has(key)) return;
    const resolve = () => void this.#owed.delete(key);
    const reject = (error: unknown) => void (error instanceof StorageFault || resolve());
    this.#owed.set(key, { work, resolve, reject, essential: true });
    this.#draining ??= this.#drain();
  }

  get owed(): string[] {
    return [...this.#owed.keys()];
  }

  /** How many writes wait for their turn. */
  get waiting(): number {
    return this.#urgent.length + this.#queue.length;
  }

  /** Resolves when the state may have moved, here or on another instance. */
  nextCommit(): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#waiters.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, POLL_MS);
      this.#waiters.add(wake);
    });
  }

  async close(): Promise<void> {
    if (this.#owed.size > 0) this.#draining ??= this.#drain();
    await this.#draining;
    clearTimeout(this.#retry);
    await closeBackend(this.backend);
  }

  readonly #isOvertaken = (): boolean => this.#leadsBatch || this.#urgent.length > 0;

  #enqueue<T>(queue: Job[], work: Work<T>, isOvertaken?: () => boolean, tries = 1): Promise<T> {
    return new Promise<T>((resolve, fail) => {
      const reject = (error: unknown) => {
        if (!(error instanceof GaveWay)) fail(error);
        else if (tries === MOST_TRIES) fail(keptGivingWay());
        else resolve(this.#enqueue(this.#queue, work, isOvertaken, tries + 1));
      };
      queue.push({ work, resolve, reject, isOvertaken });
      this.#draining ??= this.#drain();
    });
  }

  /** Lets requests join the batch for as long as they keep arriving. It never waits idle, nor holds up a freeze. */
  async #gather(): Promise<void> {
    for (let turn = 0; turn < MOST_TURNS; turn += 1) {
      const before = this.waiting;
      await nextTick();
      if (this.waiting === before || this.waiting >= JOBS_PER_BATCH || this.#urgent.length > 0) return;
    }
  }

  async #drain(): Promise<void> {
    clearTimeout(this.#retry);
    do {
      await this.#gather();
      const urgent = this.#urgent.splice(0, JOBS_PER_BATCH);
      // A freeze commits alone, but not twice running, or a flood of them would shut out all else.
      const isAlone = urgent.length > 0 && !this.#leadsBatch;
      this.#leadsBatch = urgent.length > 0;
      const jobs = [
        ...this.#owed.values(),
        ...urgent,
        ...this.#queue.splice(0, isAlone ? 0 : JOBS_PER_BATCH),
      ];
      const { again, outage, namesDue } = await this.#batcher.run(jobs);
      this.#urgent.unshift(...again.filter((job) => urgent.includes(job)));
      this.#queue.unshift(...again.filter((job) => !job.essential && !urgent.includes(job)));
      // Or each batch of a long queue would wait out the same outage in turn.
      if (outage) for (const job of this.#queue.splice(0)) job.reject(outage);
      // A search is right without it, so its failure is nobody's.
      if (namesDue) this.write(indexNames).catch(() => {});
      for (const wake of this.#waiters) wake();
    } while (this.waiting > 0);
    this.#leadsBatch = false;
    this.#draining = undefined;
    if (this.#owed.size > 0) this.#retry = setTimeout(() => (this.#draining ??= this.#drain()), POLL_MS);
  }
}

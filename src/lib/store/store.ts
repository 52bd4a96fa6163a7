import { setImmediate } from "node:timers/promises";
import type { CompiledQuery, DatabaseConnection } from "kysely";
import { Refusal } from "../base/errors.ts";
import { waitInLine } from "../scheduling/pause.ts";
import { MAX_SLOW_STEPS, MAX_WRITE_ATTEMPTS } from "../scheduling/thresholds.ts";
import {
  type Backend,
  closeBackend,
  type Db,
  inTransaction,
  queryBuilder,
  StorageError,
  withConnection,
} from "./backend.ts";
import { Batcher } from "./batch.ts";
import { StateCache } from "./cache.ts";
import { DEFAULT_RESERVE_BYTES, DiskReserve } from "./disk-reserve.ts";
import { indexNames } from "./entry-names.ts";
import type { Job } from "./job.ts";
import { migrate, requireEmpty, upgrade } from "./migrate.ts";
import { Retry } from "./retry.ts";
import type { Reader, Tx } from "./transaction.ts";

const MAX_JOBS_PER_BATCH = 256;

/** How many turns of the event loop a batch may wait for more jobs to join it. */
const MAX_GATHER_TURNS = 8;

/** How soon a commit by another instance is noticed, and how often unstored work is tried again. */
const POLL_MS = 250;

type Work<T> = (tx: Tx) => Promise<T>;

/** Gives a new database its schema, and perhaps its rows, before its first write. */
export type Initializer = (backend: Backend, connection: DatabaseConnection) => Promise<void>;

export class Store {
  readonly backend: Backend;
  readonly reserve: DiskReserve;
  readonly #committed: Db;
  readonly #batcher: Batcher;
  readonly #commitListeners = new Set<() => void>();
  /** Freezes that could not be stored. They lead every transaction until one commits. */
  readonly #unstored = new Map<string, Job>();
  #urgent: Job[] = [];
  #queue: Job[] = [];
  /** The batch that is running holds an urgent job, which waits for the rest of it. */
  #batchHasUrgent = false;
  /** For `prepare` steps, which would otherwise query the database on every request. */
  #preview = { version: "", cache: new StateCache() };
  #draining: Promise<void> | undefined;
  #retryTimer: NodeJS.Timeout | undefined;

  /** Opens a plane's database, and brings its schema up to date. */
  static async open(backend: Backend, reserveBytes = DEFAULT_RESERVE_BYTES): Promise<Store> {
    await Promise.all([backend.writers.init(), backend.readers.init()]);
    try {
      await inTransaction(backend, (connection) => upgrade(backend, connection));
    } catch (error) {
      await closeBackend(backend);
      throw error instanceof Refusal ? error : new StorageError(backend, error);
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
    fill: Initializer = migrate,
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
        store.#batcher.run([{ work: (tx) => first(tx, store), resolve, reject, ownsTransaction: true }]),
      );
    } catch (error) {
      throw error instanceof StorageError && error.cause instanceof Refusal ? error.cause : error;
    } finally {
      await store.close();
    }
  }

  private constructor(backend: Backend, reserveBytes: number) {
    this.backend = backend;
    this.reserve = new DiskReserve(reserveBytes);
    this.#batcher = new Batcher(backend, this.reserve);
    this.#committed = queryBuilder(backend, <Row>(query: CompiledQuery) =>
      withConnection(backend.readers, (connection) => connection.executeQuery<Row>(query)).catch((error) => {
        throw new StorageError(backend, error);
      }),
    );
  }

  /** Reads what is committed, without the lock. That is enough to show things, and never to allow them. */
  reader(): Reader {
    return this.#readerWith(new StateCache());
  }

  /**
   * The one write path. It resolves once the work is durable. If the work throws, none of it is kept.
   *
   * `prepare` runs first, outside the lock, for what is slow, such as reading a request's body. It may see
   * slightly old state, so the work must throw `Retry` if what was prepared no longer fits.
   */
  async write<T>(work: Work<T>, prepare?: (reader: Reader) => Promise<unknown>): Promise<T> {
    const options = { isUrgentWaiting: this.#isUrgentWaiting, slowResults: [] };
    for (let attempt = 1, slowSteps = 0; attempt <= MAX_WRITE_ATTEMPTS && slowSteps <= MAX_SLOW_STEPS; ) {
      if (prepare) await prepare(attempt === 1 ? this.#previewReader() : this.reader());
      try {
        return await this.#enqueue(this.#queue, work, options);
      } catch (error) {
        if (!(error instanceof Retry)) throw error;
        await error.slowWork?.();
        if (error.slowWork) slowSteps += 1;
        else attempt += 1;
      }
    }
    throw new Refusal(
      "unavailable",
      "The write was interrupted too many times, so nothing was changed. Try again.",
    );
  }

  /** A write that goes ahead of everything that is waiting, and interrupts long work. It is for freezes. */
  writeUrgent<T>(work: Work<T>): Promise<T> {
    return this.#enqueue(this.#urgent, work);
  }

  /**
   * Keeps trying work that could not be stored. No other write succeeds on this instance until it has run,
   * so nothing is allowed meanwhile. Work under a key that is already being tried is dropped.
   */
  retryUntilStored(key: string, work: Work<unknown>): void {
    if (this.#unstored.has(key)) return;
    const resolve = () => void this.#unstored.delete(key);
    const reject = (error: unknown) => void (error instanceof StorageError || resolve());
    this.#unstored.set(key, { work, resolve, reject, failsBatch: true });
    this.#draining ??= this.#drain();
  }

  /** The keys of the work that `retryUntilStored` is still trying. */
  get unstored(): string[] {
    return [...this.#unstored.keys()];
  }

  /** How many writes are waiting for their turn. */
  get waiting(): number {
    return this.#urgent.length + this.#queue.length;
  }

  /** Resolves when the state may have changed, here or on another instance. */
  nextCommit(): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#commitListeners.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, POLL_MS);
      this.#commitListeners.add(wake);
    });
  }

  async close(): Promise<void> {
    if (this.#unstored.size > 0) this.#draining ??= this.#drain();
    await this.#draining;
    clearTimeout(this.#retryTimer);
    await closeBackend(this.backend);
  }

  #readerWith(cache: StateCache): Reader {
    return {
      db: this.#committed,
      now: Date.now(),
      isLowOnDisk: this.reserve.reached,
      cached: cache.get,
      longRead: (query) => waitInLine().then(() => query.execute()),
      outsideLock: (_input, work) => work(),
    };
  }

  /** Its cache lasts until this instance next sees the state change. */
  #previewReader(): Reader {
    const { version } = this.#batcher;
    if (this.#preview.version !== version) this.#preview = { version, cache: new StateCache() };
    return this.#readerWith(this.#preview.cache);
  }

  readonly #isUrgentWaiting = (): boolean => this.#batchHasUrgent || this.#urgent.length > 0;

  #enqueue<T>(
    queue: Job[],
    work: Work<T>,
    options?: Pick<Job, "isUrgentWaiting" | "slowResults">,
  ): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      queue.push({ work, resolve, reject, ...options });
      this.#draining ??= this.#drain();
    });
  }

  /** Lets requests join the batch for as long as they keep arriving. It never waits idle, or delays a freeze. */
  async #gather(): Promise<void> {
    for (let turn = 0; turn < MAX_GATHER_TURNS; turn += 1) {
      const before = this.waiting;
      await setImmediate();
      if (this.waiting === before || this.waiting >= MAX_JOBS_PER_BATCH || this.#urgent.length > 0) return;
    }
  }

  /** Runs batches until no job is waiting. */
  async #drain(): Promise<void> {
    clearTimeout(this.#retryTimer);
    do {
      await this.#gather();
      const urgent = this.#urgent.splice(0, MAX_JOBS_PER_BATCH);
      // A freeze commits alone, but not twice in a row, or a flood of them would shut out everything else.
      const isAlone = urgent.length > 0 && !this.#batchHasUrgent;
      this.#batchHasUrgent = urgent.length > 0;
      const ordinary = this.#queue.splice(0, isAlone ? 0 : MAX_JOBS_PER_BATCH);
      const jobs = [...this.#unstored.values(), ...urgent, ...ordinary];
      const { unfinished, outage, isIndexDue } = await this.#batcher.run(jobs);
      this.#urgent.unshift(...unfinished.filter((job) => urgent.includes(job)));
      this.#queue.unshift(...unfinished.filter((job) => ordinary.includes(job)));
      // Otherwise each batch of a long queue would wait out the same outage in turn.
      if (outage) for (const job of this.#queue.splice(0)) job.reject(outage);
      // The index only speeds up searches, and the next run catches up, so a failure is ignored.
      if (isIndexDue) this.write(indexNames).catch(() => {});
      for (const wake of this.#commitListeners) wake();
    } while (this.waiting > 0);
    this.#batchHasUrgent = false;
    this.#draining = undefined;
    if (this.#unstored.size > 0)
      this.#retryTimer = setTimeout(() => (this.#draining ??= this.#drain()), POLL_MS);
  }
}

import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { CompiledQuery, DatabaseConnection } from "kysely";
import { Refusal } from "../base/errors.ts";
import { waitInLine } from "../scheduling/pause.ts";
import { MAX_SLOW_STEPS, MAX_WRITE_ATTEMPTS } from "../scheduling/thresholds.ts";
import { type Decision, SharedState } from "./allow.ts";
import {
  type Backend,
  closeBackend,
  type Db,
  inTransaction,
  queryBuilder,
  StorageError,
  withConnection,
} from "./backend.ts";
import { type AnyJob, Batcher } from "./batch.ts";
import { StateCache } from "./cache.ts";
import { Clock } from "./clock.ts";
import { DEFAULT_RESERVE_BYTES, DiskReserve } from "./disk-reserve.ts";
import { indexNames } from "./entry-names.ts";
import type { Job } from "./job.ts";
import { migrate, requireEmpty, upgrade } from "./migrate.ts";
import { Retry } from "./retry.ts";
import { SharedCommitter } from "./shared-commits.ts";
import type { Reader, Tx } from "./transaction.ts";

const MAX_JOBS_PER_BATCH = 256;

/** How many turns of the event loop a batch may wait for more jobs to join it. */
const MAX_GATHER_TURNS = 8;

/** How soon a commit by another instance is noticed, and how often unstored work is tried again. */
const POLL_MS = 250;

/** How long an entry may wait before it joins the chain. A change of authority has to chain all that wait. */
const CHAIN_DELAY_MS = 100;

/** How long a reader of the audit log waits for that, if the lock is busy. */
const CHAIN_WAIT_MS = 1000;

const READS_AUDIT_LOG = /"(audit|head)"/;

/** An allow that keeps finding the state changed takes the lock instead. */
const MAX_UNLOCKED_ATTEMPTS = 3;

type Work<T> = (tx: Tx) => Promise<T>;
type Prepare = (reader: Reader) => Promise<unknown>;

/** Gives a new database its schema, and perhaps its rows, before its first write. */
export type Initializer = (backend: Backend, connection: DatabaseConnection) => Promise<void>;

export class Store {
  readonly backend: Backend;
  readonly reserve: DiskReserve;
  readonly clock = new Clock();
  readonly #committed: Db;
  readonly #batcher: Batcher;
  readonly #commitListeners = new Set<() => void>();
  /** Freezes that could not be stored. They lead every transaction until one commits. */
  readonly #unstored = new Map<string, Job>();
  #urgent: AnyJob[] = [];
  #queue: AnyJob[] = [];
  /** The batch that is running holds an urgent job, which waits for the rest of it. */
  #batchHasUrgent = false;
  readonly #shared: SharedState;
  readonly #committer: SharedCommitter | undefined;
  #chainTimer: NodeJS.Timeout | undefined;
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
    const store = new Store(backend, reserveBytes);
    // An instance may have stopped before it chained its entries.
    await store.#chainWaitingEntries();
    return store;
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
    const read = <Row>(query: CompiledQuery) =>
      withConnection(backend.readers, (connection) => connection.executeQuery<Row>(query)).catch((error) => {
        throw new StorageError(backend, error);
      });
    this.#committed = queryBuilder(backend, async <Row>(query: CompiledQuery) => {
      if (this.#committer && READS_AUDIT_LOG.test(query.sql)) await this.#chainWaitingEntries();
      return read<Row>(query);
    });
    this.#shared = new SharedState(backend, read);
    this.#batcher = new Batcher(backend, this.reserve, this.clock, this.#shared.saw);
    this.#committer =
      backend.sharedCommits &&
      new SharedCommitter(backend, backend.sharedCommits, (version, hasStored) => {
        this.#shared.saw(version);
        if (hasStored) this.#chainTimer ??= setTimeout(() => this.#chain(), CHAIN_DELAY_MS);
      });
  }

  /** Reads what is committed, without the lock. That is enough to show things, and never to allow them. */
  reader(): Reader {
    const { get: cached, forget } = new StateCache();
    return {
      db: this.#committed,
      now: this.clock.now(),
      isLowOnDisk: this.reserve.reached,
      cached,
      forget,
      longRead: (query) => waitInLine().then(() => query.execute()),
      outsideLock: (_input, work) => work(),
    };
  }

  /**
   * A write for work that usually only reads the state and records what it allowed. It is decided outside the
   * lock and commits only if the state has not changed since. Work that needs more runs again as a `write`.
   */
  async allow<T>(work: Work<T>, prepare?: Prepare): Promise<T> {
    for (let attempt = 1; attempt <= MAX_UNLOCKED_ATTEMPTS && this.#unstored.size === 0; attempt += 1) {
      if (prepare) await prepare(this.#shared.reader(this.reader()));
      const decision = await this.#shared.decide(work, this.reader());
      if (!decision) break;
      if (await this.#commitIfCurrent(decision)) return decision.finish();
    }
    return this.write(work, prepare);
  }

  /**
   * The one write path. It resolves once the work is durable. If the work throws, none of it is kept.
   *
   * `prepare` runs first, outside the lock, for what is slow, such as reading a request's body. It may see
   * slightly old state, so the work must throw `Retry` if what was prepared no longer fits.
   */
  async write<T>(work: Work<T>, prepare?: Prepare): Promise<T> {
    const options = { isUrgentWaiting: this.#isUrgentWaiting, slowResults: [] };
    for (let attempt = 1, slowSteps = 0; attempt <= MAX_WRITE_ATTEMPTS && slowSteps <= MAX_SLOW_STEPS; ) {
      if (prepare) await prepare(attempt === 1 ? this.#shared.reader(this.reader()) : this.reader());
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
    return this.#queued + (this.#committer?.waiting ?? 0);
  }

  get #queued(): number {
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
    await this.#committer?.idle();
    if (this.#chainTimer) await this.#chain();
    if (this.#unstored.size > 0) this.#draining ??= this.#drain();
    await this.#draining;
    clearTimeout(this.#retryTimer);
    await closeBackend(this.backend);
  }

  #commitIfCurrent({ version, entries }: Decision<unknown>): Promise<boolean> {
    const { promise, resolve, reject } = Promise.withResolvers<boolean>();
    const job = { version, entries, resolve, reject };
    if (!this.#committer) {
      this.#queue.push(job);
      this.#draining ??= this.#drain();
      return promise;
    }
    this.#committer.add(job);
    // The holder of the lock may have been cut off. Only a write ends such a holder.
    return promise.catch((error: StorageError) =>
      error.busy ? this.write(async () => false) : Promise.reject(error),
    );
  }

  /** Every write chains what waits. After a failure the next one does. */
  async #chain(): Promise<void> {
    clearTimeout(this.#chainTimer);
    this.#chainTimer = undefined;
    await this.write(async () => {}).catch(() => {});
  }

  async #chainWaitingEntries(): Promise<void> {
    if (await this.#committed.selectFrom("unchained").select("id").limit(1).executeTakeFirst())
      await Promise.race([this.#chain(), sleep(CHAIN_WAIT_MS, undefined, { ref: false })]);
  }

  readonly #isUrgentWaiting = (): boolean => this.#batchHasUrgent || this.#urgent.length > 0;

  #enqueue<T>(
    queue: AnyJob[],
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
      const before = this.#queued;
      await setImmediate();
      if (this.#queued === before || this.#queued >= MAX_JOBS_PER_BATCH || this.#urgent.length > 0) return;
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
      // A write after a rewind in its batch would store times from the clock that is held.
      const ordinary = this.#queue.splice(0, isAlone ? 0 : this.clock.isHeld ? 1 : MAX_JOBS_PER_BATCH);
      const jobs = [...this.#unstored.values(), ...urgent, ...ordinary];
      const { unfinished, outage, isIndexDue } = await this.#batcher.run(jobs);
      this.#urgent.unshift(...unfinished.filter((job) => urgent.includes(job)));
      this.#queue.unshift(...unfinished.filter((job) => ordinary.includes(job)));
      // Otherwise each batch of a long queue would wait out the same outage in turn.
      if (outage) for (const job of this.#queue.splice(0)) job.reject(outage);
      // The index only speeds up searches, and the next run catches up, so a failure is ignored.
      if (isIndexDue) this.write(indexNames).catch(() => {});
      for (const wake of this.#commitListeners) wake();
    } while (this.#queued > 0);
    this.#batchHasUrgent = false;
    this.#draining = undefined;
    if (this.#unstored.size > 0)
      this.#retryTimer = setTimeout(() => (this.#draining ??= this.#drain()), POLL_MS);
  }
}

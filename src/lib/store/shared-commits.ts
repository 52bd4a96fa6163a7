import { setImmediate } from "node:timers/promises";
import { v7 as uuid } from "uuid";
import { type Backend, type SharedCommits, StorageError } from "./backend.ts";
import type { DecidedJob } from "./batch.ts";

/** With more, each would carry fewer allows, and the database would flush more often. */
export const MAX_SHARED_COMMITS = 3;

const MAX_JOBS_PER_COMMIT = 256;

/** Stores allows without the write lock, many to a round trip. Their entries join the chain later. */
export class SharedCommitter {
  readonly #backend: Backend;
  readonly #commits: SharedCommits;
  readonly #onCommit: (version: string, hasStored: boolean) => void;
  readonly #running = new Set<Promise<void>>();
  #queue: DecidedJob[] = [];
  #isGathering = false;

  constructor(
    backend: Backend,
    commits: SharedCommits,
    onCommit: (version: string, hasStored: boolean) => void,
  ) {
    [this.#backend, this.#commits, this.#onCommit] = [backend, commits, onCommit];
  }

  add(job: DecidedJob): void {
    this.#queue.push(job);
    this.#startIfFree();
  }

  get waiting(): number {
    return this.#queue.length;
  }

  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  #startIfFree(): void {
    if (this.#isGathering || this.#queue.length === 0 || this.#running.size >= MAX_SHARED_COMMITS) return;
    const running: Promise<void> = this.#commit().finally(() => {
      this.#running.delete(running);
      this.#startIfFree();
    });
    this.#running.add(running);
  }

  async #commit(): Promise<void> {
    this.#isGathering = true;
    await setImmediate();
    this.#isGathering = false;
    const batch = this.#queue.splice(0, MAX_JOBS_PER_COMMIT);
    // Jobs that were decided on another version are decided again.
    const version = batch.at(-1)?.version ?? "";
    const entries = batch.flatMap((job) => (job.version === version ? job.entries : []));
    const row = entries.length > 0 ? { id: uuid(), entries: JSON.stringify(entries) } : undefined;
    try {
      const present = await this.#commits.storeIfCurrent(version, row);
      this.#onCommit(present, present === version && row !== undefined);
      for (const job of batch) job.resolve(job.version === version && version === present);
    } catch (error) {
      const fault = new StorageError(this.#backend, error);
      // Otherwise each batch of a long queue would wait out the same outage in turn.
      for (const job of [...batch, ...this.#queue.splice(0)]) job.reject(fault);
    }
  }
}

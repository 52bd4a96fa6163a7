import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";

const SQLITE_BUSY = 5;
const RETRY_MS = 100;

/**
 * A lock that runs share, and that an undo or a clean-up holds alone. It is SQLite's on an empty file, because
 * Node has no other lock that the system frees when a process is killed.
 */
export class Lock implements Disposable {
  readonly #database: DatabaseSync;

  constructor(path: string) {
    this.#database = new DatabaseSync(path);
  }

  /** Takes the lock in this way if it is free, after letting go of it. */
  tryTake(way: "shared" | "alone"): boolean {
    if (this.#database.isTransaction) this.#database.exec("ROLLBACK");
    try {
      this.#database.exec(way === "alone" ? "BEGIN EXCLUSIVE" : "BEGIN; SELECT 1 FROM sqlite_schema");
      return true;
    } catch (error) {
      if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return false;
      throw error;
    }
  }

  async take(way: "shared" | "alone", onWait?: () => void): Promise<void> {
    // Others hold it for an instant to learn whether they are alone, which is not worth a word.
    for (let tries = 1; !this.tryTake(way); tries++) {
      if (tries === 2) onWait?.();
      await setTimeout(RETRY_MS);
    }
  }

  [Symbol.dispose](): void {
    if (this.#database.isOpen) this.#database.close();
  }
}

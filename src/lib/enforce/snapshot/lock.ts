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
    if (this.tryTake(way)) return;
    onWait?.();
    do await setTimeout(RETRY_MS);
    while (!this.tryTake(way));
  }

  [Symbol.dispose](): void {
    if (this.#database.isOpen) this.#database.close();
  }
}

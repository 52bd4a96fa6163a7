import type { DatabaseConnection } from "kysely";
import { SECOND } from "../base/time.ts";
import type { Backend } from "./backend.ts";

export const MIB = 1024 * 1024;

export const DEFAULT_RESERVE_BYTES = 128 * MIB;

/** The disk space that agents may not use, so that people can still freeze and revoke. */
export class DiskReserve {
  readonly bytes: number;
  /** As last measured. Infinite where it cannot be seen. */
  free = Number.POSITIVE_INFINITY;
  #measuredAt = Number.NEGATIVE_INFINITY;
  #spentSince = 0;

  constructor(bytes: number) {
    this.bytes = bytes;
  }

  get reached(): boolean {
    return this.free < this.bytes;
  }

  spend(bytes: number): void {
    this.#spentSince += bytes;
  }

  /** Each second, and sooner under a flood, which could otherwise cross the reserve in between. */
  isDue(now: number): boolean {
    return Math.abs(now - this.#measuredAt) >= SECOND || this.#spentSince >= this.bytes / 16;
  }

  async measure(backend: Backend, connection: DatabaseConnection): Promise<void> {
    this.free = await backend.freeBytes(connection);
    [this.#measuredAt, this.#spentSince] = [Date.now(), 0];
  }
}

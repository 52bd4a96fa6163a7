import { Refusal } from "../base/errors.ts";
import type { AuditEvent } from "../protocol/model/audit-events.ts";
import type { Db } from "./backend.ts";
import type { CacheKey } from "./cache.ts";
import type { AdditiveTable } from "./cache-rules.ts";
import type { EntryFields } from "./chain.ts";
import type { Tables } from "./tables/index.ts";

/** Read access to the state, inside a transaction or outside one. */
export interface Reader {
  readonly db: Db;
  readonly now: number;
  /** Free space is down to the reserve, which is kept for people. */
  readonly isLowOnDisk: boolean;
  /**
   * A value read from the state, cached until the state next changes on any instance. `load` must not
   * depend on the time, and nobody may alter its result. Undefined is never cached.
   */
  cached<T>(key: CacheKey, load: () => Promise<T>): Promise<T>;
  /** Drops a cached row, so that a lease that `extendLease` has moved is seen. */
  forget(key: Exclude<CacheKey, string>): void;
  /** Executes one of the many queries of a long read, such as a walk through the history. */
  longRead<T>(query: { execute(): Promise<T> }): Promise<T>;
  /**
   * The result of slow work that depends on `input` alone. A transaction is undone while the work is done,
   * and then run again with the result at hand.
   */
  outsideLock<T>(input: unknown, work: () => Promise<T>): Promise<T>;
}

/**
 * One request's part of a write transaction. Its writes and audit entries commit together or not at all.
 * It may be undone and run again, so it must touch nothing but the database, and leave the rest to
 * `afterCommit`.
 */
export interface Tx extends Reader {
  record(type: AuditEvent, fields: EntryFields): void;
  afterCommit(action: () => void): void;
  /** Inserts a whole row, faster than a query can. False if it clashes with one. */
  insertRow<Table extends AdditiveTable>(
    table: Table,
    row: Required<Tables[Table]> & { id: string },
  ): Promise<boolean>;
  /** Moves a session's lease later, and never earlier. That only adds access, so caches may keep the old one. */
  extendLease(sessionId: string, until: number): Promise<void>;
  /** Marks a single-use value as used until `keepUntil`. False if it was used before, on any instance. */
  useOnce(value: string, keepUntil: number): Promise<boolean>;
}

/** The only error that a write can throw and still have its changes and audit entries committed. */
export class RefusalThatCommits extends Refusal {
  constructor({ code, message, details }: Refusal) {
    super(code, message, details);
  }
}

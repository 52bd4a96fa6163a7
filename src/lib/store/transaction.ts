import { Refusal } from "../protocol/errors.ts";
import type { Db } from "./backend.ts";
import type { TableWithId } from "./by-id.ts";
import type { EntryFields } from "./chain.ts";
import type { Key } from "./kept.ts";
import type { Tables } from "./tables.ts";

export interface Reader {
  readonly db: Db;
  readonly now: number;
  /** Free space is down to the reserve, which is kept for people. */
  readonly lowOnRoom: boolean;
  /**
   * A value read from the state, kept until the state next changes on any instance. `load` must not
   * depend on the time, nobody may alter what it gives, and undefined is never kept.
   */
  cached<T>(key: Key, load: () => Promise<T>): Promise<T>;
}

/**
 * One request's share of a write transaction, held under the lock on the head of the record. Its
 * writes and entries commit together or not at all. It may be run again after a neighbour's fault,
 * so it touches nothing but the database, and leaves the rest to `afterCommit`.
 */
export interface Tx extends Reader {
  /** For writes that no `cached` value depends on, such as counts and new rows. Caches survive them. */
  readonly quietDb: Db;
  /** Adds a whole row as `quietDb` would, at less cost. False if it clashes with one. */
  add<Table extends TableWithId>(table: Table, row: Required<Tables[Table]>): Promise<boolean>;
  record(type: string, fields: EntryFields): void;
  afterCommit(action: () => void): void;
  /** Whether a freeze waits for this work; see `give-way.ts`. Undefined for work that never gives way. */
  readonly isOvertaken: (() => boolean) | undefined;
}

/** The one thing that work can throw and still have its writes and entries kept. */
export class RefusalThatCommits extends Refusal {
  constructor({ code, message, details }: Refusal) {
    super(code, message, details);
  }
}

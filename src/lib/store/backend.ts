import { CompiledQuery, type DatabaseConnection, type Dialect, type Driver, Kysely } from "kysely";
import { Refusal } from "../base/errors.ts";
import type { Tables } from "./tables/index.ts";

export type Db = Kysely<Tables>;

/** How long a writer waits for the lock. */
export const LOCK_WAIT_MS = 5000;

export const ROWS_PER_SCAN = 200;

export const BUSY = "is busy: another process has held its lock too long";

export const DAMAGED = "is damaged";

const HOW_TO_RESTORE =
  "Stop the plane, keep its data, and restore the latest backup into a new folder with `outturn plane restore`.";

export type Row = Record<string, unknown>;

/** Names one state: the counter that every change of authority moves, and the backend's stamp. */
export const versionOf = (changes: unknown, stamp: unknown): string => `${changes} ${stamp}`;

/** How a database lets allows commit side by side, without the write lock. */
export interface SharedCommits {
  /** Stores a row of `unchained` if the state is still at `version`, in one round trip. Gives the present version. */
  storeIfCurrent(version: string, row: Tables["unchained"] | undefined): Promise<string>;
  /** For the holder of the write lock: waits for the allows under way, and holds back others until it commits. */
  exclude(connection: DatabaseConnection): Promise<unknown>;
  close(): Promise<void>;
}

/** All that differs between databases. Every query is written once, for both. */
export interface Backend {
  dialect: Dialect;
  /** Connections that see only what is committed. */
  readers: Driver;
  writers: Driver;
  /** The column type of a 64-bit primary key that rises. Its writer gives the numbers. */
  sequenceType: string;
  /** A migration's statement as this database must be given it. */
  schemaStatement(statement: string): string;
  /** A query for the `name` of each table. */
  listTables: string;
  /** Starts a transaction that sees one moment throughout, and keeps no writer waiting. */
  beginSnapshot: string;
  /**
   * Starts a transaction that excludes every other writer, waiting out a short lock. It gives a
   * stamp that changes when something other than Outturn may have written.
   */
  begin(connection: DatabaseConnection): Promise<string>;
  /** Absent where the database has one writer anyway. Allows then join the holder of the write lock. */
  sharedCommits?: SharedCommits;
  /** Called before a large commit, which a freeze may be waiting for, to postpone any work that can wait. */
  beforeLargeCommit?(): void;
  /** Every row of a table, some at a time, within a snapshot. */
  scan(connection: DatabaseConnection, table: string): AsyncIterable<Row[]>;
  /** How much more can be stored. */
  freeBytes(connection: DatabaseConnection): Promise<number>;
  /** Why a query failed, in words for the caller. */
  explain(error: unknown): string;
  /** Reads all of these tables, and throws at damage. Without it, they are read with a query. */
  checkTables?(tables: string[]): Promise<void>;
  /** The first refusal that damage caused. Damage does not heal, even if later queries miss it. */
  damage?: StorageError;
}

/** A commit was sent, and no answer came. */
export class UnknownOutcome extends Error {}

/** The state could not be read or written, so the request is refused. */
export class StorageError extends Refusal {
  /** The database works, and another process has its lock. */
  readonly busy: boolean;

  constructor(backend: Pick<Backend, "explain" | "damage">, cause: unknown) {
    const outcome =
      cause instanceof UnknownOutcome
        ? "nothing was allowed. A change may still have been stored, so check before you repeat it"
        : "nothing was changed or allowed";
    const problem = backend.explain(cause);
    const remedy = problem === DAMAGED ? ` ${HOW_TO_RESTORE}` : "";
    super("unavailable", `The plane's database ${problem}, so ${outcome}.${remedy}`);
    this.cause = cause;
    this.busy = problem === BUSY;
    if (problem === DAMAGED) backend.damage ??= this;
  }
}

export const runSql = (connection: DatabaseConnection, sql: string) =>
  connection.executeQuery<Row>(CompiledQuery.raw(sql));

export async function closeBackend({ readers, writers, sharedCommits }: Backend): Promise<void> {
  await sharedCommits?.close();
  await readers.destroy();
  await writers.destroy();
}

/** A query builder whose every query goes through `execute`. Transactions are the store's alone. */
export function queryBuilder({ dialect }: Backend, execute: DatabaseConnection["executeQuery"]): Db {
  const unsupported = (): never => {
    throw new Error("Use Store.write for a transaction, and pages for a long result");
  };
  const connection: DatabaseConnection = { executeQuery: execute, streamQuery: unsupported };
  const nothing = async () => {};
  return new Kysely<Tables>({
    dialect: {
      // Kysely would otherwise queue every SQLite query behind a mutex, which the store does not need.
      createAdapter: () =>
        Object.create(dialect.createAdapter(), { supportsMultipleConnections: { value: true } }),
      createQueryCompiler: () => dialect.createQueryCompiler(),
      createIntrospector: (db) => dialect.createIntrospector(db),
      createDriver: () => ({
        init: nothing,
        destroy: nothing,
        acquireConnection: async () => connection,
        releaseConnection: nothing,
        beginTransaction: unsupported,
        commitTransaction: unsupported,
        rollbackTransaction: unsupported,
      }),
    },
  });
}

export async function withConnection<T>(
  driver: Driver,
  work: (connection: DatabaseConnection) => Promise<T>,
): Promise<T> {
  const connection = await driver.acquireConnection();
  try {
    return await work(connection);
  } finally {
    await driver.releaseConnection(connection);
  }
}

/** Runs `work` as the only writer, and commits unless it throws. */
export function inTransaction<T>(
  backend: Backend,
  work: (connection: DatabaseConnection, stamp: string) => Promise<T>,
): Promise<T> {
  return withConnection(backend.writers, async (connection) => {
    try {
      const result = await work(connection, await backend.begin(connection));
      await runSql(connection, "commit");
      return result;
    } catch (error) {
      // After some faults the database has rolled back by itself, and says so with another error.
      await runSql(connection, "rollback").catch(() => {});
      throw error;
    }
  });
}

import type { DatabaseConnection } from "kysely";
import { Refusal } from "../base/errors.ts";
import { type Backend, queryBuilder, type Row, runSql } from "./backend.ts";
import { appliedMigrations, migrate, tableNames } from "./migrate.ts";
import { MIGRATIONS } from "./migrations/index.ts";
import type { Initializer } from "./store.ts";

/** A database at one moment, in a form that either kind can load. The migrations come first. */
export type SnapshotPart = { migrations: number[] } | { table: string; rows: Row[] };

/** In the order that they were made, so that a row comes after those that it refers to. */
async function tablesInOrder(backend: Backend, connection: DatabaseConnection): Promise<string[]> {
  const made = MIGRATIONS.flatMap(({ statements }) => statements(backend)).map(
    (statement) => /^\s*create table (\w+)/.exec(statement)?.[1],
  );
  const present = await tableNames(backend, connection);
  return made.filter((name): name is string => name !== undefined && present.includes(name));
}

const PART_CHARACTERS = 4_000_000;

/** A skill's row can be many megabytes, and a page of them would not fit in one string. */
function* partsOf(table: string, rows: Row[]): Generator<SnapshotPart> {
  let [start, size] = [0, 0];
  for (const [index, row] of rows.entries()) {
    for (const value of Object.values(row)) if (typeof value === "string") size += value.length;
    if (size < PART_CHARACTERS && index < rows.length - 1) continue;
    yield { table, rows: rows.slice(start, index + 1) };
    [start, size] = [index + 1, 0];
  }
}

/** Reads the whole database at one moment, without blocking writers. */
export async function* readSnapshot(backend: Backend): AsyncGenerator<SnapshotPart> {
  const connection = await backend.readers.acquireConnection();
  try {
    await runSql(connection, backend.beginSnapshot);
    yield { migrations: await appliedMigrations(connection) };
    for (const table of await tablesInOrder(backend, connection)) {
      for await (const rows of backend.scan(connection, table)) yield* partsOf(table, rows);
    }
  } finally {
    await runSql(connection, "rollback").catch(() => {});
    await backend.readers.releaseConnection(connection);
  }
}

/** Loads a snapshot into the schema that it was made with, and then brings that up to date. */
export const fromSnapshot =
  (parts: AsyncIterable<SnapshotPart>): Initializer =>
  async (backend, connection) => {
    const db = queryBuilder(backend, (query) => connection.executeQuery(query));
    let tables: string[] = [];
    // An index is built far faster over rows that are there than a row at a time.
    const indexing: string[] = [];
    const run = (statement: string) =>
      /^(create|drop) index /.test(statement) ? indexing.push(statement) : runSql(connection, statement);
    for await (const part of parts) {
      if ("migrations" in part) {
        await migrate(backend, connection, part.migrations, run);
        tables = await tablesInOrder(backend, connection);
        // Migrations put in rows of their own, which the snapshot has too.
        for (const table of tables.toReversed()) await runSql(connection, `delete from "${table}"`);
      } else if (tables.includes(part.table)) {
        await db
          .insertInto(part.table as never)
          .values(part.rows as never)
          .execute();
      } else {
        throw new Refusal("invalid_input", "The backup holds a table that its schema does not have.");
      }
    }
    for (const statement of indexing) await runSql(connection, statement);
    await migrate(backend, connection);
  };

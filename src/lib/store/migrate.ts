import type { DatabaseConnection } from "kysely";
import { Refusal } from "../base/errors.ts";
import { type Backend, runSql } from "./backend.ts";
import { MIGRATIONS } from "./migrations/index.ts";

export const tableNames = async (backend: Backend, connection: DatabaseConnection): Promise<string[]> =>
  (await runSql(connection, backend.listTables)).rows.map((row) => String(row.name));

export async function appliedMigrations(connection: DatabaseConnection): Promise<number[]> {
  const { rows } = await runSql(connection, "select number from migrations order by number");
  return rows.map((row) => Number(row.number));
}

/**
 * Applies the `wanted` migrations that are missing. The caller holds the write lock, so processes
 * that start together take turns. `run` is given each statement, and may put it off.
 */
export async function migrate(
  backend: Backend,
  connection: DatabaseConnection,
  wanted = MIGRATIONS.map(({ number }) => number),
  run = (statement: string): unknown => runSql(connection, statement),
): Promise<void> {
  await runSql(connection, "create table if not exists migrations (number bigint primary key)");
  const applied = await appliedMigrations(connection);
  if ([...applied, ...wanted].some((number) => !MIGRATIONS.some((known) => known.number === number))) {
    throw new Refusal(
      "failed",
      "This database was written by a newer version of Outturn. Upgrade outturn to open it.",
    );
  }
  for (const { number, statements } of MIGRATIONS) {
    if (applied.includes(number) || !wanted.includes(number)) continue;
    for (const statement of statements(backend)) await run(backend.schemaStatement(statement));
    await runSql(connection, `insert into migrations (number) values (${number})`);
  }
}

export async function requireEmpty(backend: Backend, connection: DatabaseConnection): Promise<void> {
  if ((await tableNames(backend, connection)).length === 0) return;
  throw new Refusal(
    "already_exists",
    "That database already has tables, and was left as it is. Give an empty one; " +
      "`outturn plane add-instance` adds an instance to a plane that exists.",
  );
}

/** Migrates an existing plane. An empty database is refused, because new tables would block a restore. */
export async function upgrade(backend: Backend, connection: DatabaseConnection): Promise<void> {
  if (!(await tableNames(backend, connection)).includes("migrations")) {
    throw new Refusal(
      "unavailable",
      "The plane's database is empty. Bring it back with `outturn plane restore`, or check where it points.",
    );
  }
  await migrate(backend, connection);
}

import type { CompiledQuery } from "kysely";
import type { Db } from "./backend.ts";
import type { Tables } from "./tables/index.ts";

/** The queries on one row that hot paths make, each compiled once for its table. */

export type TableWithId = { [T in keyof Tables]: Tables[T] extends { id: string } ? T : never }[keyof Tables];

type Compile<T> = (db: Db, table: TableWithId, row: object) => T;

function once<T>(compile: Compile<T>): Compile<T> {
  const compiled = new WeakMap<Db, Map<string, T>>();
  return (db, table, row) => {
    const known = compiled.get(db)?.get(table);
    if (known) return known;
    const made = compile(db, table, row);
    compiled.set(db, (compiled.get(db) ?? new Map<string, T>()).set(table, made));
    return made;
  };
}

const selectOf = once((db, table) => db.selectFrom(table).selectAll().where("id", "=", "").compile());

const insertOf = once((db, table, row) => {
  const columns = Object.keys(row);
  const query = db
    .insertInto(table)
    .values(Object.fromEntries(columns.map((column) => [column, 0])) as never)
    .onConflict((conflict) => conflict.doNothing())
    .compile();
  return { columns, query };
});

export const withParameters = <Row>(
  { sql, query, queryId }: CompiledQuery<Row>,
  parameters: unknown[],
): CompiledQuery<Row> => ({ sql, query, queryId, parameters });

export async function rowById<Table extends TableWithId>(db: Db, table: Table, id: string) {
  const { rows } = await db.executeQuery(withParameters(selectOf(db, table, {}), [id]));
  return rows[0] as Tables[Table] | undefined;
}

/** The query that adds a whole row, unless it clashes with one. */
export function insertion(db: Db, table: TableWithId, row: object): CompiledQuery {
  const { columns, query } = insertOf(db, table, row);
  return withParameters(
    query,
    columns.map((column) => row[column as keyof typeof row]),
  );
}

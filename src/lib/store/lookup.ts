import { type SelectQueryBuilder, sql } from "kysely";
import { Refusal } from "../base/errors.ts";
import { UUID } from "../protocol/model/names.ts";
import type { Reader } from "./transaction.ts";

export interface PageRequest {
  limit: number;
  cursor?: string | undefined;
}

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export type Order = [column: string, direction: "asc" | "desc", time?: string];

/** A text column as an expression, which no index serves. That leaves the database the index that narrows most. */
export const unindexed = (column: string) => sql<string>`(${sql.ref(column)} || '')`;

/** That each column has its value, for a query on what is live, which must not walk an owner's history. */
export const ownedBy = (owner: Record<string, string>) =>
  sql<boolean>`(${sql.join([sql`true`, ...Object.entries(owner).map(([column, value]) => sql`${unindexed(column)} = ${value}`)], sql` and `)})`;

export interface PageHints<Row> {
  /** The query's own index leaves few rows, so they are sorted, and the order's index is not walked. */
  few?: boolean;
  /** Reads in one go what the views would each ask for. */
  preload?: (rows: Row[]) => Promise<void>;
}

/** The values that a cursor stands for: the last row's time, if the order has one, and its unique column. */
function positionOf(cursor: string, byTime: boolean): (string | number)[] {
  if (!byTime) return [cursor];
  const [, time, unique] = /^(\d{1,15}) (.+)$/.exec(cursor) ?? [];
  if (unique !== undefined) return [Number(time), unique];
  throw new Refusal("invalid_input", "That cursor is not from this list. Start again without it.");
}

/**
 * A page by a unique column, or by a time and then that column, so that its cost does not grow with
 * the table or the page's number.
 */
export async function page<Tables, From extends keyof Tables, Row, Item>(
  query: SelectQueryBuilder<Tables, From, Row>,
  [column, direction, time]: Order,
  { limit, cursor }: PageRequest,
  view: (row: Row) => Item | Promise<Item>,
  { few, preload }: PageHints<NoInfer<Row>> = {},
): Promise<Page<Item>> {
  const columns = time === undefined ? [column] : [time, column];
  const keys = columns.map((each) => (few && each === column ? unindexed(each) : sql.ref(each)));
  let rest = query;
  if (cursor !== undefined) {
    const position = sql.join(positionOf(cursor, time !== undefined));
    rest = rest.where(sql`(${sql.join(keys)})`, direction === "asc" ? ">" : "<", sql`(${position})`);
  }
  for (const key of keys) rest = rest.orderBy(key, direction);
  const rows = await rest.limit(limit + 1).execute();
  if (rows.length > 1) await preload?.(rows);
  const items: Item[] = [];
  for (const row of rows.slice(0, limit)) items.push(await view(row));
  const last = rows[limit - 1] as Record<string, unknown> | undefined;
  const next = columns.map((each) => last?.[each.replace(/.*\./, "")]).join(" ");
  return { items, next: rows.length > limit ? next : null };
}

/** The same for a short list that is already in memory. */
export function pageOfList<Item>(
  all: Item[],
  keyOf: (item: Item) => string,
  request: PageRequest,
): Page<Item> {
  const rest = all
    .filter((item) => request.cursor === undefined || keyOf(item) > request.cursor)
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const items = rest.slice(0, request.limit);
  const last = items.at(-1);
  return { items, next: last !== undefined && rest.length > items.length ? keyOf(last) : null };
}

const MAX_IDS_PER_QUERY = 1000;

/** Runs a query on any number of ids, in as many parts as the database needs. */
export async function forIds<Row>(ids: string[], query: (part: string[]) => Promise<Row[]>): Promise<Row[]> {
  const rows: Row[] = [];
  for (let start = 0; start < ids.length; start += MAX_IDS_PER_QUERY)
    rows.push(...(await query(ids.slice(start, start + MAX_IDS_PER_QUERY))));
  return rows;
}

/** Rises with every change of authority. Unlike a read of the audit log's head, it waits for nothing. */
export async function changeCount({ db }: Reader): Promise<number | undefined> {
  return (await sql<{ changes: number }>`select changes from head`.execute(db)).rows[0]?.changes;
}

/** The row with this id, or with this short form of one. `column` is indexed by `shortIdIndex`. */
export async function findById<Tables, From extends keyof Tables, Row>(
  query: SelectQueryBuilder<Tables, From, Row>,
  reference: string,
  column = "id",
): Promise<Row | undefined> {
  const text = reference.trim().toLowerCase();
  const id = sql.ref(column);
  if (UUID.test(text)) return query.where(id, "=", text).executeTakeFirst();
  if (!/^[0-9a-f]{8}$/.test(text)) return undefined;
  const rows = await query.where(sql`substr(${id}, 29)`, "=", text).limit(2).execute();
  if (rows.length > 1) {
    throw new Refusal(
      "invalid_input",
      `More than one id ends in ${text}. Give the whole id, which --json shows.`,
    );
  }
  return rows[0];
}

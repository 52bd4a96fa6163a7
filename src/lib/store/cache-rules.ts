import {
  ColumnNode,
  DeleteQueryNode,
  InsertQueryNode,
  type OperationNode,
  type RootOperationNode,
  TableNode,
  UpdateQueryNode,
} from "kysely";
import type { Tables } from "./tables/index.ts";

/**
 * Decisions read the state through a cache. Every write empties that cache on every instance, except the
 * writes listed here. The store applies the rule to each query, so no feature has to say what it changed.
 */

type Table = keyof Tables;

/** These change with ordinary traffic. The cache never keeps a value that was read from one of them. */
const UNCACHED_TABLES = new Set<string>([
  "action_items",
  "allowances",
  "archived_links",
  "audit",
  "entry_names",
  "handovers",
  "head",
  "host_requests",
  "intents",
  "mcp_sessions",
  "outbox",
  "policy_uses",
  "receipts",
  "signatures",
  "stretch_calls",
  "stretches",
  "subject_bodies",
  "subject_pieces",
  "subjects",
  "transcript_parts",
  "transcripts",
  "unchained",
  "webhooks",
] satisfies Table[]);

/**
 * A new row in these only adds access, and a missing row is never cached. Changing a row still counts.
 * So rows of these may be cached by id, and a list of them must not be.
 */
export type AdditiveTable = "credentials" | "sessions" | "tokens";
const ADDITIVE_TABLES = new Set<string>(["credentials", "sessions", "tokens"] satisfies AdditiveTable[]);

/** Lists show these, and no decision reads them. */
const DISPLAY_COLUMNS = new Set(["credentials.last_used_at", "grants.last_used_at"]);

const UNCACHED_NAME = new RegExp(`\\b(${[...UNCACHED_TABLES].join("|")})\\b`);

export const readsUncachedTable = (sql: string): boolean => UNCACHED_NAME.test(sql);

const nameOf = (node: OperationNode | undefined): string =>
  node && TableNode.is(node) ? node.table.identifier.name : "";

/** Whether a statement that is no `select` can make a cached value wrong. One in raw SQL always can. */
export function invalidatesCache(query: RootOperationNode): boolean {
  if ("with" in query && query.with) return true;
  if (InsertQueryNode.is(query)) {
    const table = nameOf(query.into);
    const onlyAdds = !query.onConflict?.updates && !query.replace && !query.orAction;
    return !UNCACHED_TABLES.has(table) && !(ADDITIVE_TABLES.has(table) && onlyAdds);
  }
  if (UpdateQueryNode.is(query)) {
    const table = nameOf(query.table);
    const isForDisplay = query.updates?.every(
      ({ column }) => ColumnNode.is(column) && DISPLAY_COLUMNS.has(`${table}.${column.column.name}`),
    );
    return !UNCACHED_TABLES.has(table) && !isForDisplay;
  }
  return !(DeleteQueryNode.is(query) && query.from.froms.every((from) => UNCACHED_TABLES.has(nameOf(from))));
}

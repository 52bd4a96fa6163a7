import { sql } from "kysely";
import type { AuditFilter } from "../../../protocol/api/audit.ts";
import { CALL_TYPES } from "../../../protocol/model/audit-events.ts";
import { type Period, rangesOf } from "../../../store/audit-blocks.ts";
import { lastIndexedEntry } from "../../../store/entry-names.ts";
import { unindexed } from "../../../store/lookup.ts";
import type { AuditRow } from "../../../store/tables/audit.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import { readableBy } from "../../auth/visibility.ts";

/** The length of a short id, which is the part of a session's that is indexed. */
const SHORT_ID_LENGTH = 8;

/** A type and those under it, by a step through the index for each. A range could not be read in order. */
async function typesUnder(reader: Reader, type: string): Promise<string[]> {
  const types = [type];
  for (let after = `${type}.`; ; ) {
    const next = await reader.db
      .selectFrom("audit")
      .select("type")
      .where("type", ">", after)
      .orderBy("type")
      .limit(1)
      .executeTakeFirst();
    if (!next?.type.startsWith(`${type}.`)) return types;
    after = next.type;
    types.push(after);
  }
}

export const periodOf = ({ since, until }: AuditFilter): Period => ({
  since: since ? Date.parse(since) : 0,
  until: until ? Date.parse(until) : Number.MAX_SAFE_INTEGER,
});

/** The entries that a caller may read in their workspace, narrowed by a filter. */
async function matching(reader: Reader, caller: Caller, filter: AuditFilter) {
  const { agent, person, session, type, since, until, writes } = filter;
  const isNarrow = Boolean(agent || person || session || type || writes);
  let query = reader.db
    .selectFrom("audit")
    .selectAll("audit")
    .where(
      isNarrow ? unindexed("visible_to") : "visible_to",
      "in",
      readableBy(caller, [caller.workspace.id]),
    );
  if (agent) query = query.where("agent", "=", agent);
  if (person) query = query.where("person", "=", person);
  if (session) query = query.where(sql`substr(session, ${37 - session.length})`, "=", session.toLowerCase());
  if (type) query = query.where("type", "in", await typesUnder(reader, type));
  if (writes) query = query.where("type", "in", CALL_TYPES.writes);
  if (since) query = query.where("at", ">=", Date.parse(since));
  if (until) query = query.where("at", "<=", Date.parse(until));
  return query;
}

/** The column of `entry_names` that narrows a filter most, with its value. */
function nameIn({ agent, person, session = "" }: AuditFilter) {
  if (session.length >= SHORT_ID_LENGTH)
    return ["short_session", session.toLowerCase().slice(-SHORT_ID_LENGTH)] as const;
  if (agent) return ["agent_name", agent] as const;
  return person ? (["person_name", person] as const) : undefined;
}

/** The entries numbered `first` to `last`, and from which end to take how many. */
export interface Range {
  first: number;
  last: number;
  order: "asc" | "desc";
  limit: number;
}

/** The queries that cover a range, in its order: for a name, what is indexed and the few entries since. */
export async function queriesFor(reader: Reader, caller: Caller, filter: AuditFilter, range: Range) {
  const { first, last, order, limit } = range;
  const entries = (await matching(reader, caller, filter)).limit(limit);
  const from = (start: number) =>
    entries.where("seq", ">=", start).where("seq", "<=", last).orderBy("seq", order);
  const name = nameIn(filter);
  if (!name) return [from(first)];
  const through = await lastIndexedEntry(reader);
  const indexed = entries
    .innerJoin("entry_names", "entry", "seq")
    .where(name[0], "=", name[1])
    .where("entry", ">=", first)
    .where("entry", "<=", Math.min(last, through))
    .orderBy("entry", order);
  const recent = from(Math.max(first, through + 1));
  return order === "asc" ? [indexed, recent] : [recent, indexed];
}

export async function findEntries(reader: Reader, caller: Caller, filter: AuditFilter, range: Range) {
  const rows: AuditRow[] = [];
  for (const query of await queriesFor(reader, caller, filter, range)) {
    if (rows.length < range.limit) rows.push(...(await query.execute()));
  }
  return rows.slice(0, range.limit);
}

/** The newest entries before number `before`, searching only the blocks of the audit log that the filter's period covers. */
export async function newestEntries(
  reader: Reader,
  caller: Caller,
  filter: AuditFilter,
  { before = Number.MAX_SAFE_INTEGER, limit }: { before: number | undefined; limit: number },
) {
  const end = before - 1;
  const runs = filter.since || filter.until ? rangesOf(reader, periodOf(filter), end) : [[0, end] as const];
  const rows: AuditRow[] = [];
  for await (const [first, last] of runs) {
    const range = { first, last, order: "desc" as const, limit: limit - rows.length };
    if (rows.push(...(await findEntries(reader, caller, filter, range))) === limit) break;
  }
  return rows;
}

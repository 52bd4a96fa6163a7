import { DAY } from "../../../base/time.ts";
import type { Store } from "../../../store/store.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";

const KEPT_MS = 30 * DAY;
const SESSIONS_PER_STEP = 250;

/**
 * Those of `ids` that are over and no longer needed. Approvals and proposals name their session, and a named
 * turn that was stopped must go on refusing its calls.
 */
async function removable({ db, now }: Reader, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const referring = (table: "intents" | "subjects" | "named_turns") =>
    db.selectFrom(table).select("session_id").where("session_id", "in", ids);
  const rows = await db
    .selectFrom("sessions")
    .select("id")
    .where("id", "in", ids)
    .where("leased_until", "<", now - KEPT_MS)
    .where("id", "not in", referring("intents"))
    .where("id", "not in", referring("subjects"))
    .where("id", "not in", referring("named_turns").where("stopped_at", "is not", null))
    .execute();
  return rows.map(({ id }) => id);
}

async function remove(tx: Tx, candidates: string[]): Promise<void> {
  const ids = await removable(tx, candidates);
  if (ids.length === 0) return;
  for (const table of ["handovers", "key_turns", "mcp_sessions", "named_turns"] as const)
    await tx.db.deleteFrom(table).where("session_id", "in", ids).execute();
  await tx.db.deleteFrom("sessions").where("id", "in", ids).execute();
}

/** Removes old sessions, oldest first. It yields after each write, because each empties the cache. */
export async function* removeOldSessions(store: Store): AsyncGenerator<void> {
  let due: string[] = [];
  for (let after = "", isLast = false; !isLast; ) {
    const reader = store.reader();
    const next = reader.db.selectFrom("sessions").select(["id", "started_at"]).where("id", ">", after);
    const page = await reader.longRead(next.orderBy("id").limit(SESSIONS_PER_STEP));
    const old = page.filter(({ started_at }) => started_at < reader.now - KEPT_MS).map(({ id }) => id);
    due.push(...(await removable(reader, old)));
    [after, isLast] = [page.at(-1)?.id ?? "", old.length === 0];
    if (due.length < (isLast ? 1 : SESSIONS_PER_STEP)) continue;
    await store.write((tx) => remove(tx, due));
    due = [];
    yield;
  }
}

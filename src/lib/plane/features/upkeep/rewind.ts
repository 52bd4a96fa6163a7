import { sql } from "kysely";
import { iso, MINUTE } from "../../../base/time.ts";
import type { Tables } from "../../../store/tables/index.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { NEVER_EXPIRES } from "../../signing/subjects.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";
import { lifetime } from "../../state/settings.ts";

type Column = { [Table in keyof Tables]: [Table, keyof Tables[Table] & string] }[keyof Tables];

/** What has expired is put this far back, so that it has expired for an instance with a slower clock too. */
const SKEW_MS = MINUTE;

/** These keep the time that they had left, or a lease given by a clock a year ahead would last a year. */
const SHORT_EXPIRIES: Column[] = [
  ["allowances", "expires_at"],
  ["handovers", "expires_at"],
  ["intents", "open_until"],
  ["sessions", "leased_until"],
  ["sessions", "ends_at"],
  ["signing_keys", "trusted_until"],
  ["subjects", "expires_at"],
];

/** These keep their date, unless it has passed or they were made at a time that is now in the future. */
const LONG_EXPIRIES: Column[] = [
  ["grants", "expires_at"],
  ["tokens", "expires_at"],
];

/** Left in the future, these would keep a login fresh, use up a limit or hold back a webhook until then. */
const RECENT_TIMES: Column[] = [
  ["host_requests", "asked_at"],
  ["outbox", "due_at"],
  ["policy_uses", "at"],
  ["registrations", "created_at"],
  ["tokens", "last_used_at"],
  ["webhooks", "busy_until"],
];

/** Moves every stored time, so that a clock that went from `reached` to `backTo` revives and prolongs nothing. */
export async function rewindState(tx: Tx, reached: number, backTo: number): Promise<void> {
  const { db } = tx;
  const [step, past] = [reached - backTo, backTo - SKEW_MS];
  const loginTtl = await lifetime(tx, "login_ttl");
  await db
    .updateTable("tokens")
    .set({ last_used_at: past - loginTtl })
    .where("type", "=", "login")
    .where("last_used_at", ">", backTo - loginTtl)
    .where("last_used_at", "<=", reached - loginTtl)
    .execute();
  for (const expiry of [...SHORT_EXPIRIES, ...LONG_EXPIRIES]) {
    const [table, time] = [sql.table(expiry[0]), sql.ref(expiry[1])];
    const wasMadeAhead = LONG_EXPIRIES.includes(expiry) ? sql`created_at > ${backTo}` : sql`true`;
    // A small step leaves what is live alone, as a signature that is on its way names the expiry.
    const only = sql`and (${time} <= ${reached} or ${step > SKEW_MS ? wasMadeAhead : sql`false`})`;
    await sql`update ${table} set ${time} = case when ${time} <= ${reached} then ${past} else ${time} - ${step} end
      where ${time} > ${backTo} and ${time} < ${NEVER_EXPIRES} ${only}`.execute(db);
  }
  for (const [table, column] of RECENT_TIMES) {
    const time = sql.ref(column);
    await sql`update ${sql.table(table)} set ${time} = ${backTo} where ${time} > ${backTo}`.execute(db);
  }
  await db
    .updateTable("signatures")
    .set((eb) => ({ set_back_ms: eb("set_back_ms", "+", step) }))
    .where((eb) => eb(eb("expires_at", "-", eb.ref("set_back_ms")), ">", backTo))
    .execute();
  // For delegated tokens, which are not stored.
  await db.insertInto("clock_steps").values({ reached, back_to: backTo }).execute();
}

export const noteTime = (tx: Tx) => tx.db.updateTable("head").set({ seen_at: tx.now }).execute();

/** Call it once the clock runs again, so that the next start does not take the step a second time. */
export async function recordRewind(tx: Tx, reached: number, backTo: number): Promise<void> {
  const [from, to] = [iso(reached), iso(backTo)];
  const summary = `see the clock go back from ${from} to ${to}`;
  tx.record("clock.set_back", { visible_to: PLANE_LEVEL, summary, from, to });
  await noteTime(tx);
}

/** The time that the plane had reached when it last wrote. */
export async function lastTimeSeen({ db }: Reader): Promise<number> {
  const head = await db.selectFrom("head").select("seen_at").executeTakeFirst();
  const newest = await db.selectFrom("audit").select("at").orderBy("seq", "desc").limit(1).executeTakeFirst();
  return Math.max(head?.seen_at ?? 0, newest?.at ?? 0);
}

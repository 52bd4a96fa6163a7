import { v7 as uuid } from "uuid";
import { ownedBy } from "../../../store/lookup.ts";
import type { AgentRow, SessionRow } from "../../../store/tables/agents.ts";
import type { IntentRow } from "../../../store/tables/approvals.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { gistOf } from "../../gates/brief.ts";
import type { Write } from "../../gates/write.ts";
import { expireSubjects } from "../../signing/subjects.ts";
import type { Person, Workspace } from "../../state/directory.ts";
import { runTaskFrom } from "../../worker/run-task.ts";

/** An agent in a turn, for a person or for nobody. */
export interface Asker {
  agent: AgentRow;
  person: Person | null;
  workspace: Workspace;
  session: SessionRow;
}

/** Keeps history rows small. A longer value counts as an unlisted field, so no policy passes the call. */
const LONGEST_KEPT = 2000;
const MOST_UNLISTED = 20;

export const fingerprintOf = (tx: Tx, { agent, person }: Asker, { call }: Write): Promise<string> =>
  runTaskFrom(tx, "hashOf", { agent: agent.id, person: person?.id ?? null, call });

/** A row for a write, not yet stored. */
export function draftIntent(asker: Asker, write: Write, fingerprint: string, now: number): IntentRow {
  const { skill, gates, bound } = write.call;
  const sent = bound.flatMap(({ name, value }) => (value === null ? [] : { name, value }));
  const kept = sent.filter(({ value }) => value.length <= LONGEST_KEPT);
  const unlisted = [
    ...(write.isWithinGates ? [] : ["(call)"]),
    ...sent.filter((field) => !kept.includes(field)).map(({ name }) => name),
    ...write.unlisted.slice(0, MOST_UNLISTED).map((name) => name.slice(0, 128)),
  ];
  return {
    id: uuid(),
    workspace_id: asker.workspace.id,
    agent_id: asker.agent.id,
    session_id: asker.session.id,
    fingerprint,
    skill: skill.name,
    skill_version: skill.version,
    gates: JSON.stringify(gates),
    bound: JSON.stringify(Object.fromEntries(kept.map(({ name, value }) => [name, value]))),
    unlisted: JSON.stringify(unlisted),
    units: JSON.stringify(write.units.every(({ value }) => value.length <= LONGEST_KEPT) ? write.units : []),
    gist: gistOf(write.call),
    outcome: "unanswered",
    answered_by: null,
    reason: null,
    open_until: 0,
    asked_at: now,
    used_at: null,
  };
}

export async function insertIntent(tx: Tx, intent: IntentRow): Promise<void> {
  await tx.db.insertInto("intents").values(intent).execute();
}

export const intentById = (reader: Reader, id: string): Promise<IntentRow> =>
  reader.db.selectFrom("intents").selectAll().where("id", "=", id).executeTakeFirstOrThrow();

/** The identical call's recent denial, or else its pending request. */
export const openIntent = (reader: Reader, fingerprint: string): Promise<IntentRow | undefined> =>
  reader.db
    .selectFrom("intents")
    .selectAll()
    .where("fingerprint", "=", fingerprint)
    .where("open_until", ">", reader.now)
    .orderBy("outcome")
    .limit(1)
    .executeTakeFirst();

export async function updateIntent(tx: Tx, id: string, changes: Partial<IntentRow>): Promise<void> {
  await tx.db.updateTable("intents").set(changes).where("id", "=", id).execute();
}

/** Takes requests out of the queue for good, and forgets their denials. */
export async function closeIntents(
  tx: Tx,
  which: Partial<Pick<IntentRow, "id" | "workspace_id" | "agent_id" | "skill">>,
): Promise<void> {
  const { id, ...owner } = which;
  const open = tx.db
    .selectFrom("intents")
    .select("id")
    .where("open_until", ">", tx.now)
    .where(({ and }) => and({ ...(id && { id }) }))
    .where(ownedBy(owner));
  await expireSubjects(tx).where("id", "in", open).execute();
  await tx.db.updateTable("intents").set({ open_until: 0 }).where("id", "in", open).execute();
}

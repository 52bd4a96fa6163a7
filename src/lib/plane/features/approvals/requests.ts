import { v7 as uuid } from "uuid";
import { ownedBy } from "../../../store/lookup.ts";
import type { AgentRow, SessionRow } from "../../../store/tables/agents.ts";
import type { ApprovalRequestRow } from "../../../store/tables/approvals.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { summarizeCall } from "../../gates/brief.ts";
import type { Write } from "../../gates/write.ts";
import { expireSubjects } from "../../signing/subjects.ts";
import type { Person, Workspace } from "../../state/directory.ts";
import { runTaskFrom } from "../../worker/run-task.ts";

/** An agent in a turn, for a person or for nobody. */
export interface Requester {
  agent: AgentRow;
  person: Person | null;
  workspace: Workspace;
  session: SessionRow;
}

/** Keeps history rows small. A longer value counts as an unlisted field, so no policy passes the call. */
const MAX_STORED_VALUE_LENGTH = 2000;
const MAX_UNLISTED_NAMES = 20;

export const fingerprintOf = (tx: Tx, { agent, person }: Requester, { call }: Write): Promise<string> =>
  runTaskFrom(tx, "hashOf", { agent: agent.id, person: person?.id ?? null, call });

/** A row for a write, not yet stored. */
export function draftRequest(
  requester: Requester,
  write: Write,
  fingerprint: string,
  now: number,
): ApprovalRequestRow {
  const { skill, gates, bound } = write.call;
  const sent = bound.flatMap(({ name, value }) => (value === null ? [] : { name, value }));
  const kept = sent.filter(({ value }) => value.length <= MAX_STORED_VALUE_LENGTH);
  const unlisted = [
    ...(write.isWithinGates ? [] : ["(call)"]),
    ...sent.filter((field) => !kept.includes(field)).map(({ name }) => name),
    ...write.unlisted.slice(0, MAX_UNLISTED_NAMES).map((name) => name.slice(0, 128)),
    ...write.queryOnly.map((name) => ({ query: name })),
  ];
  return {
    id: uuid(),
    workspace_id: requester.workspace.id,
    agent_id: requester.agent.id,
    session_id: requester.session.id,
    fingerprint,
    skill: skill?.name ?? "",
    skill_version: skill?.version ?? 0,
    gates: JSON.stringify(gates),
    bound: JSON.stringify(Object.fromEntries(kept.map(({ name, value }) => [name, value]))),
    unlisted: JSON.stringify(unlisted),
    units: JSON.stringify(
      write.units.every(({ value }) => value.length <= MAX_STORED_VALUE_LENGTH) ? write.units : [],
    ),
    gist: summarizeCall(write.call),
    outcome: "unanswered",
    answered_by: null,
    reason: null,
    open_until: 0,
    asked_at: now,
    used_at: null,
  };
}

export async function insertRequest(tx: Tx, requestRow: ApprovalRequestRow): Promise<void> {
  await tx.db.insertInto("intents").values(requestRow).execute();
}

export const requestById = (reader: Reader, id: string): Promise<ApprovalRequestRow> =>
  reader.db.selectFrom("intents").selectAll().where("id", "=", id).executeTakeFirstOrThrow();

/** The identical call's recent denial, or else its pending request. */
export const findOpenRequest = (
  reader: Reader,
  fingerprint: string,
): Promise<ApprovalRequestRow | undefined> =>
  reader.db
    .selectFrom("intents")
    .selectAll()
    .where("fingerprint", "=", fingerprint)
    .where("open_until", ">", reader.now)
    .orderBy("outcome")
    .limit(1)
    .executeTakeFirst();

export async function updateRequest(tx: Tx, id: string, changes: Partial<ApprovalRequestRow>): Promise<void> {
  await tx.db.updateTable("intents").set(changes).where("id", "=", id).execute();
}

/** Takes requests out of the queue for good, and forgets their denials. */
export async function closeRequests(
  tx: Tx,
  which: Partial<Pick<ApprovalRequestRow, "id" | "workspace_id" | "agent_id" | "skill">>,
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

import type * as z from "zod";
import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import type { sessionView } from "../../../protocol/api/sessions.ts";
import type { AuditEvent } from "../../../protocol/model/audit-events.ts";
import { shortId } from "../../../protocol/model/names.ts";
import { rowById } from "../../../store/by-id.ts";
import { findById, forIds, type PageRequest, page } from "../../../store/lookup.ts";
import type { SessionRow } from "../../../store/tables/agents.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import { type Caller, notFound } from "../../auth/caller.ts";
import { privateSessionOwner, visibleTo } from "../../auth/visibility.ts";
import { personName } from "../../state/directory.ts";
import { agentById, agentNamed, preloadAgents } from "../agents/agents.ts";

export async function findSession(reader: Reader, id: string): Promise<SessionRow | undefined> {
  const find = () => reader.cached(["session", id], () => rowById(reader.db, "sessions", id));
  const session = await find();
  if (session?.ended_at !== null || reader.now < session.leased_until) return session;
  // A renewal does not empty the cache, so a lease that looks lapsed is read again.
  reader.forget(["session", id]);
  return find();
}

/** Reads in one go what `findSession` would be asked for one by one. */
export async function preloadSessions(reader: Reader, ids: string[]): Promise<void> {
  const read = (part: string[]) =>
    reader.db.selectFrom("sessions").selectAll().where("id", "in", part).execute();
  for (const session of await forIds(ids, read))
    void reader.cached(["session", session.id], async () => session);
}

/** Every look-up for a person starts here, so that a management session is its owner's alone. */
const sessionsVisibleTo = (reader: Reader, caller: Caller) =>
  reader.db
    .selectFrom("sessions")
    .selectAll()
    .where("workspace_id", "=", caller.workspace.id)
    .where(({ or, eb }) =>
      or([eb("private_to", "is", null), eb("private_to", "=", privateSessionOwner(caller))]),
    );

export async function sessionFor(reader: Reader, caller: Caller, reference: string): Promise<SessionRow> {
  const session = await findById(sessionsVisibleTo(reader, caller), reference);
  if (!session) throw notFound("session", reference, caller.workspace, "sessions");
  return session;
}

export async function listSessions(
  reader: Reader,
  caller: Caller,
  query: PageRequest & { agent?: string | undefined },
) {
  let sessions = sessionsVisibleTo(reader, caller);
  if (query.agent)
    sessions = sessions.where("agent_id", "=", (await agentNamed(reader, caller.workspace, query.agent)).id);
  return page(
    sessions,
    ["id", "desc"],
    query,
    (session) => viewSession(reader, session),
    preloadAgents(reader),
  );
}

export const isLeased = (session: SessionRow, now: number): boolean =>
  session.ended_at === null && now < session.leased_until;

export function requireLeased(session: SessionRow, now: number): void {
  if (isLeased(session, now)) return;
  const how = session.ended_at === null ? "its lease ran out" : "a person or a freeze ended it";
  throw new Refusal("turn_ended", `This turn is over: ${how}. Start a new session.`, {
    lapsed: session.ended_at === null,
  });
}

export const viewSession = async (
  reader: Reader,
  session: SessionRow,
): Promise<z.output<typeof sessionView>> => ({
  id: session.id,
  agent: (await agentById(reader, session.agent_id)).name,
  person: session.person_id === null ? null : await personName(reader, session.person_id),
  state: isLeased(session, reader.now) ? "active" : "ended",
  sandboxed: session.sandboxed === 1,
  started_at: iso(session.started_at),
  expires_at: iso(Math.min(session.leased_until, session.ended_at ?? session.leased_until)),
  ends_at: iso(session.ends_at),
});

/** Records an event in a session, for those who may see the session. */
export async function recordInSession(
  tx: Tx,
  type: AuditEvent,
  session: SessionRow,
  actor: Actor,
): Promise<void> {
  const { name } = await agentById(tx, session.agent_id);
  const visible_to = visibleTo(session.workspace_id, session.private_to);
  const summary = `${type.replace("session.", "")} ${session.sandboxed ? "sandboxed " : ""}session ${shortId(session.id)}`;
  tx.record(type, { visible_to, ...actor, agent: name, session: session.id, summary });
}

export async function endSession(
  tx: Tx,
  session: SessionRow,
  actor: Actor,
): Promise<z.output<typeof sessionView>> {
  if (session.stopped_at !== null) return viewSession(tx, session);
  // One that a freeze has ended is stopped too, so that its run does not go on after the lift.
  const changes = { ended_at: session.ended_at ?? tx.now, stopped_at: tx.now };
  await tx.db.updateTable("sessions").set(changes).where("id", "=", session.id).execute();
  await tx.db
    .updateTable("named_turns")
    .set({ stopped_at: tx.now })
    .where("session_id", "=", session.id)
    .execute();
  await recordInSession(tx, "session.end", session, actor);
  return viewSession(tx, { ...session, ...changes });
}

import { sql } from "kysely";
import { Refusal } from "../../base/errors.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import type { SubjectView } from "../../protocol/api/proposals.ts";
import { validate } from "../../protocol/model/fields.ts";
import type { SessionRow } from "../../store/tables/agents.ts";
import type { SubjectRow } from "../../store/tables/signing.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import { type Caller, missingAuthority, requireAuthority } from "../auth/caller.ts";
import { visibleTo } from "../auth/visibility.ts";
import type { Plane } from "../plane.ts";
import { lifetime } from "../state/settings.ts";
import type { Kind } from "./kind.ts";
import { signerRefusal, unmetRequirement } from "./signers.ts";
import { viewSubject } from "./subject-views.ts";
import { deriveEffect, draftSubject, effectSummaryOf, settleSubject, storeSubject } from "./subjects.ts";

export type Proposed = { proposal: SubjectView } | { proposal: null; result: unknown };

/** Every change starts here, whoever asks. It is created only if the person behind it could make it. */
export async function propose(
  plane: Plane,
  tx: Tx,
  caller: Caller,
  kind: Kind,
  input: unknown,
  { dryRun = false } = {},
): Promise<Proposed> {
  const { person, workspace, session, actor } = caller;
  if (caller.use !== "login") requireAuthority(caller, "proposals:create");
  if (session && !kind.agentMayPropose)
    throw new Refusal("forbidden", "An agent cannot propose that. Ask a person.");
  if (!kind.large && Buffer.byteLength(JSON.stringify(input ?? null)) > LIMITS.apiBodyBytes) {
    throw new Refusal("too_large", `The request is over the limit of ${formatBytes(LIMITS.apiBodyBytes)}.`);
  }
  const request = validate(kind.spec.request, input);
  if (!kind.isSelfService?.(request, person.name) && !person.access.holds(kind.authority, workspace.id)) {
    throw missingAuthority(person.name, kind.authority, workspace.name);
  }
  if (session) await requireBelowPendingLimit(tx, session);

  const origin = { person: person.name, agent: actor.agent ?? null, token: actor.token ?? null };
  const derived = await deriveEffect(tx, kind, request, { plane, workspace, origin });
  if ("unchanged" in derived) return { proposal: null, result: derived.unchanged };
  const { effect } = derived;
  const subject = await draftSubject(tx, kind, effect, {
    workspace_id: workspace.id,
    person_id: person.id,
    expires_at: tx.now + (await lifetime(tx, session ? "proposal_ttl" : "vote_ttl", workspace.id)),
    ...(session && { private_to: person.id, agent_id: session.agent_id, session_id: session.id }),
  });
  const proposers = effect.signers.flatMap((way) => way.slice(0, 1));
  const refusal = unmetRequirement(person, proposers, subject);
  if (refusal) throw refusal;

  if (!dryRun) {
    await storeSubject(tx, subject, request, effect);
    tx.record("proposal.created", { ...actor, ...subjectAuditFields(subject) });
  }
  return { proposal: await viewSubject(plane, tx, subject, effect) };
}

export const subjectAuditFields = (subject: SubjectRow) => ({
  visible_to: visibleTo(subject.level, subject.private_to),
  subject: subject.id,
  effect_hash: subject.hash,
  summary: effectSummaryOf(subject).title,
});

export async function requireBelowPendingLimit(
  reader: Reader,
  session: Pick<SessionRow, "id" | "agent_id">,
): Promise<void> {
  const { ofAgent, ofSession } = await reader.db
    .selectFrom("subjects")
    .select(({ fn }) => [
      fn.countAll<number>().as("ofAgent"),
      fn.countAll<number>().filterWhere("session_id", "=", session.id).as("ofSession"),
    ])
    .where("agent_id", "=", session.agent_id)
    .where("state", "=", sql.lit("pending"))
    .where("expires_at", ">", reader.now)
    .executeTakeFirstOrThrow();
  const refusal = (holder: string, most: number) =>
    new Refusal(
      "too_many",
      `This ${holder} has reached the limit of ${most} pending requests. Wait for a person to answer.`,
      { limit: `pending_per_${holder}` },
    );
  if (ofSession >= LIMITS.pendingPerSession) throw refusal("session", LIMITS.pendingPerSession);
  if (ofAgent >= LIMITS.pendingPerAgent) throw refusal("agent", LIMITS.pendingPerAgent);
}

/** Rejecting needs no signature. The proposer, a possible signer or a holder of `access:revoke` may do it. */
export async function rejectSubject(
  plane: Plane,
  tx: Tx,
  subject: SubjectRow,
  caller: Caller,
): Promise<SubjectRow> {
  const ownRequest =
    subject.person_id === caller.person.id &&
    (caller.use === "login" || effectSummaryOf(subject).origin.token === caller.actor.token);
  const couldSign = caller.use === "login" && !(await signerRefusal(plane, tx, subject, caller.person));
  if (!ownRequest && !couldSign) requireAuthority(caller, "access:revoke");
  if (subject.state === "confirmed") {
    throw new Refusal("already_decided", "That was already confirmed. To undo it, make the opposite change.");
  }
  return subject.state === "rejected" ? subject : settleSubject(tx, subject, "rejected");
}

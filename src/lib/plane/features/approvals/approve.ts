import { Refusal } from "../../../base/errors.ts";
import {
  approvalGive,
  type Extension,
  type GatedCall,
  type Unit,
} from "../../../protocol/kinds/approvals.ts";
import type { Effect } from "../../../protocol/model/effect.ts";
import { loosens } from "../../../protocol/model/safety.ts";
import { WHOLE_CALL } from "../../../skills/skill.ts";
import type { ApprovalRequestRow } from "../../../store/tables/approvals.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Tx } from "../../../store/transaction.ts";
import { briefBoundFields } from "../../gates/brief.ts";
import type { Plane } from "../../plane.ts";
import { type ChangeContext, implementKind } from "../../signing/kind.ts";
import { requireBelowPendingLimit, subjectAuditFields } from "../../signing/propose.ts";
import { requestOf } from "../../signing/subject-bodies.ts";
import { deriveEffect, draftSubject, effectSummaryOf, storeSubject } from "../../signing/subjects.ts";
import { findWorkspace } from "../../state/directory.ts";
import { lifetime } from "../../state/settings.ts";
import { findSession, isLeased } from "../sessions/sessions.ts";
import { skillNamed } from "../skills/skills.ts";
import { grantAllowance, lastsForSession, unitKey } from "./allowances.ts";
import { insertRequest, type Requester, requestById, updateRequest } from "./requests.ts";

function describeExtension({ units, times }: Extension): string {
  const acts = units.map(({ act, unit }) => `${act} on this ${unit}`).join(" and ");
  if (!lastsForSession(units))
    return `${acts} may run ${times} times in this turn with no card, whatever its other fields hold`;
  return units.some(({ field }) => field === WHOLE_CALL)
    ? `this exact call may run ${times} times in this folder and session with no card, even after the files that it runs have changed`
    : `${acts} may run ${times} times in this session with no card, on any file in it but hidden ones and those that git, agents or editors run`;
}

/** An approval request is signed like any other subject. Applying it stores an allowance for the call. */
export const approveCall = implementKind(approvalGive, {
  authority: "approvals:answer",
  internal: true,
  async derive(tx, { call, extension }, { workspace }) {
    const current = call.skill && (await skillNamed(tx, workspace, call.skill.name));
    if (current && current.version !== call.skill?.version)
      throw new Refusal("effect_changed", `Skill ${current.name} is now at version ${current.version}.`);
    if (extension === null) return {};
    const warning = describeExtension(extension);
    return { becomes: extension, safety: [loosens(warning)] };
  },
  async apply(tx, { call, extension }, applying) {
    const { id, agent_id, fingerprint } = await requestById(tx, applying.subject.id);
    const opens = extension ? unitKey(call, extension) : fingerprint;
    const session =
      extension && lastsForSession(extension.units) ? await findSession(tx, extension.session) : undefined;
    const given = { agent_id, opens, uses_left: extension?.times ?? 1, terms: null };
    await grantAllowance(tx, applying, given, session?.ends_at);
    await updateRequest(tx, id, {
      outcome: "watcher",
      answered_by: applying.lastSigner.person.name,
      open_until: 0,
    });
    return {};
  },
  // A body can be large and can hold anything, so it stays with its subject.
  auditFields: ({ change }) => ({ bound: briefBoundFields(change) }),
});

type Request = Parameters<typeof approveCall.derive>[1];

async function effectFor(tx: Tx, request: Request, asked: ChangeContext): Promise<Effect> {
  const derived = await deriveEffect(tx, approveCall, request, asked);
  if ("unchanged" in derived) throw new Error("A call always has an effect");
  return derived.effect;
}

/** Stores an approval request for a call, as a subject to sign and as a row of the history. */
export async function createApprovalRequest(
  plane: Plane,
  tx: Tx,
  requester: Requester,
  call: GatedCall,
  requestRow: ApprovalRequestRow,
) {
  const { agent, person, workspace, session } = requester;
  await requireBelowPendingLimit(tx, session);
  const request = { call, extension: null };
  const origin = { person: person?.name ?? null, agent: agent.name, token: null };
  const effect = await effectFor(tx, request, { plane, workspace, origin });
  const subject = await draftSubject(tx, approveCall, effect, {
    id: requestRow.id,
    workspace_id: workspace.id,
    person_id: person?.id ?? null,
    agent_id: agent.id,
    session_id: session.id,
    expires_at: tx.now + (await lifetime(tx, "intent_ttl", workspace.id)),
  });
  await storeSubject(tx, subject, request, effect);
  await insertRequest(tx, { ...requestRow, open_until: subject.expires_at });
  const who = { agent: agent.name, person: person?.name, session: session.id };
  tx.record("approval.requested", { ...who, ...subjectAuditFields(subject), bound: briefBoundFields(call) });
}

/** The same request with the effect of an extended approval. Nothing is stored. */
export async function withExtension(plane: Plane, tx: Tx, subject: SubjectRow, times: number) {
  if (subject.kind !== approvalGive.kind)
    throw new Refusal("invalid_input", "Only an agent's request to write can be extended.");
  const requestRow = await requestById(tx, subject.id);
  const units: Unit[] = JSON.parse(requestRow.units);
  if (units.length === 0)
    throw new Refusal(
      "invalid_input",
      "Its gate covers no unit that this call names. Approve the call alone.",
    );
  const session = await findSession(tx, requestRow.session_id);
  const workspace = await findWorkspace(tx, subject.workspace_id);
  if (!workspace || !session || !isLeased(session, tx.now))
    throw new Refusal(
      "expired",
      "The turn that asked is over, so there is none to extend. Approve the call alone.",
    );
  const { call } = (await requestOf(tx, subject)) as Request;
  const request = { call, extension: { units, times, session: session.id } };
  const effect = await effectFor(tx, request, { plane, workspace, origin: effectSummaryOf(subject).origin });
  const { workspace_id, expires_at } = subject;
  const { hash, outline } = await draftSubject(tx, approveCall, effect, { workspace_id, expires_at });
  return { subject: { ...subject, hash, outline }, request, effect };
}

/** The subject that a signature must match. If it is extended and the signature is wrong, the write is undone. */
export async function subjectToSign(plane: Plane, tx: Tx, subject: SubjectRow, times: number | undefined) {
  if (times === undefined) return subject;
  const wider = await withExtension(plane, tx, subject, times);
  await storeSubject(tx, wider.subject, wider.request, wider.effect);
  return wider.subject;
}

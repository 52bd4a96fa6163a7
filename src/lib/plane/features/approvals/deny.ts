import { Refusal } from "../../../base/errors.ts";
import { redactForRecord } from "../../../redact/text.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import type { Plane } from "../../plane.ts";
import { rejectSubject, subjectAuditFields } from "../../signing/propose.ts";
import { effectSummaryOf } from "../../signing/subjects.ts";
import { endAllowances } from "./allowances.ts";
import { requestById, updateRequest } from "./requests.ts";
import { requestStatusOf } from "./views.ts";

/** Denying also revokes an approval that is not used up, so if two people disagree, the denial wins. */
export async function denyRequest(
  plane: Plane,
  tx: Tx,
  subject: SubjectRow,
  caller: Caller,
  given = "",
): Promise<SubjectRow> {
  const { state } = await requestStatusOf(tx, subject, await requestById(tx, subject.id));
  const denied = await rejectSubject(
    plane,
    tx,
    state === "denied" ? subject : { ...subject, state: "pending" },
    caller,
  );
  if (state === "denied") return subject;
  if (state === "used")
    throw new Refusal("already_decided", "That call has already gone ahead. To stop the agent, freeze it.");
  // The agent will read it.
  const reason = redactForRecord(given.trim()) || null;
  const answered_by = caller.actor.token ?? caller.person.name;
  await endAllowances(tx, { id: subject.id });
  await updateRequest(tx, subject.id, {
    outcome: "denied",
    answered_by,
    reason,
    open_until: subject.expires_at,
  });
  tx.record("approval.denied", {
    ...caller.actor,
    ...subjectAuditFields(subject),
    agent: effectSummaryOf(subject).origin.agent ?? undefined,
    reason: reason ?? undefined,
  });
  return denied;
}

import { Refusal } from "../../../base/errors.ts";
import { isHostRequest } from "../../../protocol/kinds/egress.ts";
import { redactForRecord } from "../../../redact/text.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import type { Plane } from "../../plane.ts";
import { rejectSubject, subjectAuditFields } from "../../signing/propose.ts";
import { effectSummaryOf } from "../../signing/subjects.ts";
import { answerHostRequest } from "../egress/host-requests.ts";
import { endAllowances } from "./allowances.ts";
import { updateRequest } from "./requests.ts";
import { requestStatusOf } from "./views.ts";

/** Denying also revokes an approval that is not used up, so if two people disagree, the denial wins. */
export async function denyRequest(
  plane: Plane,
  tx: Tx,
  subject: SubjectRow,
  caller: Caller,
  given = "",
): Promise<SubjectRow> {
  const { state } = await requestStatusOf(tx, subject);
  const denied = await rejectSubject(
    plane,
    tx,
    state === "denied" ? subject : { ...subject, state: "pending" },
    caller,
  );
  if (state === "denied") return subject;
  if (state === "used")
    throw new Refusal("already_decided", "That call has already gone ahead. To stop the agent, freeze it.");
  if (state === "approved" && isHostRequest(subject))
    throw new Refusal(
      "already_decided",
      "That host already has its rule. Remove it with `outturn egress remove`.",
    );
  // The agent will read it.
  const reason = redactForRecord(given.trim()) || null;
  const answered_by = caller.actor.token ?? caller.person.name;
  if (isHostRequest(subject)) await answerHostRequest(tx, subject.id, { answered_by, reason });
  else {
    await endAllowances(tx, { id: subject.id });
    await updateRequest(tx, subject.id, {
      outcome: "denied",
      answered_by,
      reason,
      open_until: subject.expires_at,
    });
  }
  tx.record("approval.denied", {
    ...caller.actor,
    ...subjectAuditFields(subject),
    agent: effectSummaryOf(subject).origin.agent ?? undefined,
    reason: reason ?? undefined,
  });
  return denied;
}

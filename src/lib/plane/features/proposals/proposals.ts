import type { DecisionKind } from "../../../protocol/formats/statement.ts";
import { findById } from "../../../store/lookup.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, notFound } from "../../auth/caller.ts";
import type { AuditFields } from "../../routing/audit-fields.ts";
import { subjectAuditFields } from "../../signing/propose.ts";
import { subjectsVisibleTo } from "../../signing/subject-views.ts";

/** The decisions that `proposals` lists and takes. Calls and freezes have routes of their own. */
export const PROPOSED: DecisionKind[] = ["confirm", "consent"];

export async function proposalFor(
  reader: Reader,
  { caller, params, attempt }: { caller: Caller; params: { id: string }; attempt: AuditFields },
): Promise<SubjectRow> {
  const subject = await findById(subjectsVisibleTo(reader, caller, PROPOSED), params.id);
  if (!subject) throw notFound("proposal", params.id, caller.workspace, "proposals");
  if (!caller.session) Object.assign(attempt, subjectAuditFields(subject));
  return subject;
}

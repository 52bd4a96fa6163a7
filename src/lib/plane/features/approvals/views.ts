import { iso } from "../../../base/time.ts";
import type { ApprovalState, ApprovalSummary, ApprovalView } from "../../../protocol/api/approvals.ts";
import { type GatedCall, riskOf, type Unit } from "../../../protocol/kinds/approvals.ts";
import type { Effect } from "../../../protocol/model/effect.ts";
import type { AllowanceRow, IntentRow } from "../../../store/tables/approvals.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Plane } from "../../plane.ts";
import { summarizeSubject, viewSubject } from "../../signing/subject-views.ts";
import { stateOf } from "../../signing/subjects.ts";
import { allowanceById, isLive, signerStands } from "./allowances.ts";
import { intentById } from "./intents.ts";

/** The status of a request, as both its agent and people see it. */
export async function standingOf(reader: Reader, subject: SubjectRow, intent: IntentRow) {
  const allowance = subject.state === "confirmed" ? await allowanceById(reader, subject.id) : undefined;
  return standingWith(reader, subject, intent, allowance);
}

async function standingWith(
  reader: Reader,
  subject: SubjectRow,
  intent: IntentRow,
  allowance?: AllowanceRow,
) {
  const signed = stateOf(subject, reader.now);
  let state: ApprovalState = intent.used_at === null ? "expired" : "used";
  if (signed === "pending") state = "pending";
  if (signed === "rejected") state = "denied";
  if (allowance && isLive(allowance, reader.now) && (await signerStands(reader, allowance)))
    state = "approved";
  const { answered_by, reason } = intent;
  return { state, answered_by, reason, expires_at: iso((allowance ?? subject).expires_at) };
}

function particulars(intent: IntentRow, standing: Awaited<ReturnType<typeof standingOf>>) {
  const gates: GatedCall["gates"] = JSON.parse(intent.gates);
  const units: Unit[] = JSON.parse(intent.units);
  return {
    ...standing,
    risk: riskOf(gates),
    gist: intent.gist,
    covers: [...new Set(units.map(({ unit }) => unit))].join(" and ") || null,
  };
}

async function particularsOf(reader: Reader, subject: SubjectRow) {
  const intent = await intentById(reader, subject.id);
  return particulars(intent, await standingOf(reader, subject, intent));
}

export const summarizeApproval = async (reader: Reader, subject: SubjectRow): Promise<ApprovalSummary> => ({
  ...(await summarizeSubject(reader, subject)),
  ...(await particularsOf(reader, subject)),
});

const byId = <Row extends { id: string }>(rows: Row[]) => new Map(rows.map((row) => [row.id, row]));

/** The same for a page of them, in two queries. */
export async function summarizeApprovals(reader: Reader, subjects: SubjectRow[]): Promise<ApprovalSummary[]> {
  if (subjects.length === 0) return [];
  const ids = subjects.map(({ id }) => id);
  const intents = byId(await reader.db.selectFrom("intents").selectAll().where("id", "in", ids).execute());
  const allowances = byId(
    await reader.db.selectFrom("allowances").selectAll().where("id", "in", ids).execute(),
  );
  const summaries: ApprovalSummary[] = [];
  for (const subject of subjects) {
    const intent = intents.get(subject.id) ?? (await intentById(reader, subject.id));
    const allowance = subject.state === "confirmed" ? allowances.get(subject.id) : undefined;
    summaries.push({
      ...(await summarizeSubject(reader, subject)),
      ...particulars(intent, await standingWith(reader, subject, intent, allowance)),
    });
  }
  return summaries;
}

export const viewApproval = async (
  plane: Plane,
  reader: Reader,
  subject: SubjectRow,
  effect?: Effect,
): Promise<ApprovalView> => ({
  ...(await viewSubject(plane, reader, subject, effect)),
  ...(await particularsOf(reader, subject)),
});

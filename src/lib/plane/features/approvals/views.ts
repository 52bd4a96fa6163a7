import { iso } from "../../../base/time.ts";
import type { ApprovalState, ApprovalSummary, ApprovalView } from "../../../protocol/api/approvals.ts";
import { type GatedCall, riskOf, type Unit } from "../../../protocol/kinds/approvals.ts";
import { isHostRequest } from "../../../protocol/kinds/egress.ts";
import type { Effect } from "../../../protocol/model/effect.ts";
import { describeHost } from "../../../protocol/model/hosts.ts";
import type { AllowanceRow, ApprovalRequestRow } from "../../../store/tables/approvals.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Plane } from "../../plane.ts";
import { summarizeSubject, viewSubject } from "../../signing/subject-views.ts";
import { stateOf } from "../../signing/subjects.ts";
import { hostRequestById } from "../egress/host-requests.ts";
import { allowanceById, isSignerStillAuthorized, isUsable, lastsForSession } from "./allowances.ts";
import { requestById } from "./requests.ts";

/** The status of a request, as both its agent and people see it. */
export async function requestStatusOf(reader: Reader, subject: SubjectRow) {
  const { state, answered_by, reason, expires_at } = await requestDetailsOf(reader, subject);
  return { state, answered_by, reason, expires_at };
}

async function requestStatusFrom(
  reader: Reader,
  subject: SubjectRow,
  requestRow: ApprovalRequestRow,
  allowance?: AllowanceRow,
) {
  const signed = stateOf(subject, reader.now);
  let state: ApprovalState = requestRow.used_at === null ? "expired" : "used";
  if (signed === "pending") state = "pending";
  if (signed === "rejected") state = "denied";
  if (allowance && isUsable(allowance, reader.now) && (await isSignerStillAuthorized(reader, allowance)))
    state = "approved";
  const { answered_by, reason } = requestRow;
  return { state, answered_by, reason, expires_at: iso((allowance ?? subject).expires_at) };
}

function requestDetails(
  requestRow: ApprovalRequestRow,
  status: Awaited<ReturnType<typeof requestStatusFrom>>,
) {
  const gates: GatedCall["gates"] = JSON.parse(requestRow.gates);
  const units: Unit[] = JSON.parse(requestRow.units);
  return {
    ...status,
    risk: riskOf(gates),
    gist: requestRow.gist,
    covers: [...new Set(units.map(({ unit }) => unit))].join(" and ") || null,
    ...(lastsForSession(units) && { covers_session: true as const }),
  };
}

const HOST_REQUEST_STATES = {
  pending: "pending",
  confirmed: "approved",
  rejected: "denied",
  expired: "expired",
} as const;

async function hostRequestDetailsOf(reader: Reader, subject: SubjectRow) {
  const { host, answered_by, reason } = await hostRequestById(reader, subject.id);
  return {
    state: HOST_REQUEST_STATES[stateOf(subject, reader.now)],
    answered_by,
    reason,
    expires_at: iso(subject.expires_at),
    risk: "medium" as const,
    gist: `a rule for ${describeHost(host)}`,
    covers: null,
  };
}

export async function requestDetailsOf(reader: Reader, subject: SubjectRow) {
  if (isHostRequest(subject)) return hostRequestDetailsOf(reader, subject);
  const requestRow = await requestById(reader, subject.id);
  const allowance = subject.state === "confirmed" ? await allowanceById(reader, subject.id) : undefined;
  return requestDetails(requestRow, await requestStatusFrom(reader, subject, requestRow, allowance));
}

export const summarizeApproval = async (reader: Reader, subject: SubjectRow): Promise<ApprovalSummary> => ({
  ...(await summarizeSubject(reader, subject)),
  ...(await requestDetailsOf(reader, subject)),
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
    const requestRow = intents.get(subject.id);
    if (!requestRow) {
      summaries.push(await summarizeApproval(reader, subject));
      continue;
    }
    const allowance = subject.state === "confirmed" ? allowances.get(subject.id) : undefined;
    summaries.push({
      ...(await summarizeSubject(reader, subject)),
      ...requestDetails(requestRow, await requestStatusFrom(reader, subject, requestRow, allowance)),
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
  ...(await requestDetailsOf(reader, subject)),
});

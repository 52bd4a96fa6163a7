import { sql } from "kysely";
import { Refusal } from "../../../base/errors.ts";
import { approvalsApi } from "../../../protocol/api/approvals.ts";
import { findById, page } from "../../../store/lookup.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, notFound } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import type { AuditFields } from "../../routing/audit-fields.ts";
import { routesOf } from "../../routing/route.ts";
import { subjectAuditFields } from "../../signing/propose.ts";
import { requireSignable, submitSignature } from "../../signing/signed-decisions.ts";
import { inState } from "../../signing/subject-views.ts";
import { coveredBy } from "../../state/frozen.ts";
import { agentNamed } from "../agents/agents.ts";
import { endAllowances } from "./allowances.ts";
import { approveCall, subjectToSign, withExtension } from "./approve.ts";
import { chat } from "./chat.ts";
import { denyRequest } from "./deny.ts";
import { issueHeadlessToken, revokeToken } from "./headless.ts";
import { approvalsVisibleTo, followQueue } from "./queue.ts";
import { closeRequests } from "./requests.ts";
import { requestStatusOf, summarizeApproval, summarizeApprovals, viewApproval } from "./views.ts";
import { turnWritesOff, writesOn } from "./write-flag.ts";

const { reads, writes } = routesOf(approvalsApi);

async function requestFor(
  reader: Reader,
  { caller, params, attempt }: { caller: Caller; params: { id: string }; attempt: AuditFields },
): Promise<SubjectRow> {
  const subject = await findById(approvalsVisibleTo(reader, caller), params.id);
  if (!subject) throw notFound("request", params.id, caller.workspace, "approvals");
  Object.assign(attempt, subjectAuditFields(subject));
  return subject;
}

/** With several approvers, the one who comes second wants to know who came first. */
async function requireUnanswered(reader: Reader, subject: SubjectRow): Promise<void> {
  const { state } = subject;
  if (state !== "confirmed" && state !== "rejected") return;
  const { answered_by } = await requestStatusOf(reader, subject);
  throw new Refusal(
    "already_decided",
    `${answered_by} has already ${state === "confirmed" ? "approved" : "denied"} that.`,
  );
}

export const approvals: Feature = {
  kinds: [approveCall, issueHeadlessToken, writesOn, chat],

  routes: [
    reads("GET /v1/approvals", apiCallers(), async (reader, { caller, query }) => {
      let subjects = inState(approvalsVisibleTo(reader, caller), query.state, reader.now);
      if (query.agent)
        subjects = subjects.where(
          "agent_id",
          "=",
          (await agentNamed(reader, caller.workspace, query.agent)).id,
        );
      // This redundant condition selects the index of an agent's history. A list of pending requests must not use it.
      if (query.agent && query.state === "any")
        subjects = subjects.where("decision", "=", sql.lit("approve"));
      const few = query.state === "pending";
      const { items, next } = await page(subjects, ["id", "desc"], query, (subject) => subject, { few });
      return { items: await summarizeApprovals(reader, items), next };
    }),

    reads("GET /v1/approvals/queue", apiCallers(), async (_reader, { plane, reauthenticate }) =>
      followQueue(plane, reauthenticate),
    ),

    writes("GET /v1/approvals/{id}", apiCallers(), async (tx, call) => {
      const { plane, caller, query } = call;
      const subject = await requestFor(tx, call);
      if (query.to_sign || query.extend) await requireUnanswered(tx, subject);
      if (query.to_sign) await requireSignable(plane, tx, subject, caller);
      if (!query.extend) return viewApproval(plane, tx, subject);
      const wider = await withExtension(plane, tx, subject, query.extend);
      return viewApproval(plane, tx, wider.subject, wider.effect);
    }),

    writes("POST /v1/approvals/{id}/approve", apiCallers(), async (tx, call) => {
      const { plane, caller, body } = call;
      const request = await requestFor(tx, call);
      await requireUnanswered(tx, request);
      const subject = await subjectToSign(plane, tx, request, body.extend);
      return viewApproval(plane, tx, (await submitSignature(plane, tx, subject, body, caller)).subject);
    }),

    writes("POST /v1/approvals/{id}/deny", apiCallers(), async (tx, call) => {
      const { plane, caller, body } = call;
      return summarizeApproval(
        tx,
        await denyRequest(plane, tx, await requestFor(tx, call), caller, body.reason),
      );
    }),

    writes("POST /v1/approvals/{id}/revoke", apiCallers(), (tx, { caller, params }) =>
      revokeToken(tx, caller, params.id),
    ),

    writes("POST /v1/skills/{name}/writes-off", apiCallers(), (tx, { caller, params }) =>
      turnWritesOff(tx, caller, params.name),
    ),
  ],

  async onFreeze(tx, freeze) {
    await closeRequests(tx, coveredBy(freeze));
    await endAllowances(tx, coveredBy(freeze));
  },

  onSkillReplaced: (tx, workspace_id, skill) => closeRequests(tx, { workspace_id, skill }),
};

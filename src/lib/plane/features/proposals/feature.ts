import { Refusal } from "../../../base/errors.ts";
import { proposalsApi } from "../../../protocol/api/proposals.ts";
import { redactForRecord } from "../../../redact/text.ts";
import { ownedBy, page, unindexed } from "../../../store/lookup.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { findKind } from "../../signing/kind.ts";
import { propose, rejectSubject, subjectAuditFields } from "../../signing/propose.ts";
import { requireSignable, submitSignature } from "../../signing/signed-decisions.ts";
import {
  inState,
  proposedWithHistory,
  subjectsVisibleTo,
  summarizeSubject,
  viewSubject,
  withHistory,
} from "../../signing/subject-views.ts";
import { expireSubjects } from "../../signing/subjects.ts";
import { coveredBy } from "../../state/frozen.ts";
import { PROPOSED, proposalFor } from "./proposals.ts";

const { reads, writes } = routesOf(proposalsApi);

export const proposals: Feature = {
  routes: [
    writes(
      "POST /v1/proposals",
      apiCallers(),
      (tx, { plane, caller, body, attempt }) => {
        const kind = findKind(plane, body.kind);
        if (!kind || kind.internal) {
          throw new Refusal(
            "invalid_input",
            "This plane does not know that kind of change. It may need an upgrade.",
          );
        }
        attempt.kind = kind.spec.kind;
        return propose(plane, tx, caller, kind, body.request, { dryRun: body.dry_run });
      },
      proposedWithHistory,
    ),

    reads("GET /v1/proposals", apiCallers(), (reader, { caller, query }) => {
      const subjects = inState(subjectsVisibleTo(reader, caller, PROPOSED), query.state, reader.now);
      return page(subjects, ["id", "desc"], query, (subject) => summarizeSubject(reader, subject), {
        few: query.state === "pending",
      });
    }),

    writes(
      "GET /v1/proposals/{id}",
      apiCallers(),
      async (tx, call) => {
        const subject = await proposalFor(tx, call);
        if (call.query.to_sign) await requireSignable(call.plane, tx, subject, call.caller);
        return viewSubject(call.plane, tx, subject);
      },
      withHistory,
    ),

    writes("POST /v1/proposals/{id}/confirm", apiCallers(), async (tx, call) => {
      const { plane, caller, body } = call;
      const { subject, result } = await submitSignature(plane, tx, await proposalFor(tx, call), body, caller);
      return { ...(await viewSubject(plane, tx, subject)), result };
    }),

    writes("POST /v1/proposals/{id}/reject", apiCallers(), async (tx, call) => {
      const { plane, caller, body } = call;
      const before = await proposalFor(tx, call);
      const subject = await rejectSubject(plane, tx, before, caller);
      if (subject !== before) {
        const reason = body.reason && redactForRecord(body.reason);
        tx.record("proposal.rejected", { ...caller.actor, ...subjectAuditFields(subject), reason });
      }
      return viewSubject(plane, tx, subject);
    }),
  ],

  /** Expires the frozen agents' pending proposals and approval requests. */
  async onFreeze(tx, freeze) {
    await expireSubjects(tx)
      .where("expires_at", ">", tx.now)
      .where(unindexed("agent_id"), "is not", null)
      .where(ownedBy(coveredBy(freeze)))
      .execute();
  },
};

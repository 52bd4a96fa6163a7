import { Refusal } from "../../../base/errors.ts";
import { offlineApi } from "../../../protocol/api/offline.ts";
import { invalidSignature, type Statement } from "../../../protocol/formats/statement.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import { workspacesOf } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { subjectAuditFields } from "../../signing/propose.ts";
import {
  requireLoginToken,
  requirePending,
  requireSignature,
  submitSignature,
  verifySigner,
} from "../../signing/signed-decisions.ts";
import { viewSubject } from "../../signing/subject-views.ts";
import type { Person } from "../../state/directory.ts";
import { subjectToSign } from "../approvals/approve.ts";
import { findReadable, gatherItems, signBundle } from "./bundles.ts";
import { offlineLoginRoutes } from "./login.ts";

const { writes, ownTransactions } = routesOf(offlineApi);

/** The signature names the subject, so whoever submits it need not be able to see it. */
async function subjectOf(reader: Reader, statement: Statement, signer: Person): Promise<SubjectRow> {
  if (statement.kind === "login")
    throw invalidSignature("only the machine that asked for a login can redeem it");
  const subject = await reader.db
    .selectFrom("subjects")
    .selectAll()
    .where("id", "=", statement.subject)
    .executeTakeFirst();
  if (subject && (subject.private_to ?? signer.id) === signer.id) return subject;
  throw new Refusal("not_found", `Nothing with that id waits for ${signer.name} on this plane.`);
}

/** A freeze waits for ever and can change as it waits, so a vote may be outdated on the way. */
function requireInTime(reader: Reader, statement: Statement, subject: SubjectRow): void {
  if (Date.parse(statement.expires_at) <= reader.now) {
    throw new Refusal(
      "expired",
      "That decision came too late, by the plane's clock. Export and sign it again.",
    );
  }
  if (statement.hash !== subject.hash) {
    throw new Refusal(
      "effect_changed",
      "What was signed has changed since it was exported. Export and sign it again.",
    );
  }
}

export const offline: Feature = {
  routes: [
    ...offlineLoginRoutes,

    ownTransactions("POST /v1/offline/bundles", apiCallers(), async (reader, { plane, caller, body }) => {
      const { items, more } = await gatherItems(plane, reader, caller, body);
      const workspaces = await workspacesOf(reader, caller);
      return { bundle: await signBundle(plane, reader, { items, workspaces }), more };
    }),

    writes("POST /v1/offline/decisions", apiCallers(), async (tx, { plane, caller, body, attempt }) => {
      requireLoginToken(caller);
      const signature = requireSignature(body.signature);
      const { person, statement } = await verifySigner(plane, tx, signature, {});
      const named = await subjectOf(tx, statement, person);
      Object.assign(attempt, subjectAuditFields(named), { signer: person.name });
      await requirePending(tx, named);
      const before = await subjectToSign(plane, tx, named, body.extend);
      requireInTime(tx, statement, before);
      const { subject, result } = await submitSignature(
        plane,
        tx,
        before,
        { hash: statement.hash, signature },
        caller,
      );
      tx.record("decision.carried", { ...caller.actor, ...subjectAuditFields(subject), signer: person.name });

      const { id, state, remaining_approvals, kind, title, workspace } = await viewSubject(
        plane,
        tx,
        subject,
      );
      const isOwn = person.id === caller.person.id;
      const maySee = isOwn || (await findReadable(tx, caller, id));
      return {
        id,
        person: person.name,
        state,
        remaining_approvals,
        ...(maySee && { kind, title, workspace }),
        ...(isOwn && { result }),
      };
    }),
  ],
};

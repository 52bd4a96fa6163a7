import { freezesApi } from "../../../protocol/api/freezes.ts";
import { describeScope } from "../../../protocol/model/names.ts";
import { findById, page } from "../../../store/lookup.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, notFound } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, freezeCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { requireSignable, submitSignature } from "../../signing/signed-decisions.ts";
import { viewSubject } from "../../signing/subject-views.ts";
import { subjectById } from "../../signing/subjects.ts";
import { eligibleOf } from "./eligibility.ts";
import { freezeById, freezesCovering, viewFreeze } from "./freezes.ts";
import { lift } from "./lift.ts";
import { freezeTarget, nextFreeze, setFreeze } from "./set.ts";
import { writeFreeze } from "./write.ts";

const { reads, writes, writesBy } = routesOf(freezesApi);

async function freezeFor(reader: Reader, { workspace }: Caller, reference: string) {
  const freeze = await findById(freezesCovering(reader, workspace.id), reference);
  if (!freeze) throw notFound("freeze", reference, workspace, "freezes");
  return freeze;
}

export const freezes: Feature = {
  kinds: [lift],

  routes: [
    writesBy(writeFreeze)("POST /v1/freezes", freezeCallers, async (tx, { plane, caller, body }) => {
      const freeze = await setFreeze(plane, tx, await freezeTarget(tx, caller, body), body, caller.actor);
      return viewFreeze(plane, tx, freeze, caller.workspace.id);
    }),

    // A drill is recorded, which also shows that the plane can write.
    writes("POST /v1/freezes/check", freezeCallers, async (tx, { caller, body }) => {
      const target = await freezeTarget(tx, caller, body);
      const freeze = await nextFreeze(tx, target);
      const summary = `drill: freeze ${describeScope(freeze)}`;
      tx.record("freeze.drill", { visible_to: target.workspace.id, ...caller.actor, summary });
      const eligible = eligibleOf(freeze).map(({ name }) => name);
      return {
        ok: true as const,
        scope: freeze.scope,
        target: freeze.target,
        required_quorum: freeze.quorum,
        eligible,
      };
    }),

    reads("GET /v1/freezes", workspaceReaders, (reader, { plane, caller: { workspace }, query }) => {
      const chosen = freezesCovering(reader, workspace.id).$if(query.state !== "any", (all) =>
        all.where("lifted_at", query.state === "active" ? "is" : "is not", null),
      );
      return page(chosen, ["id", "desc"], query, (freeze) => viewFreeze(plane, reader, freeze, workspace.id));
    }),

    writes("GET /v1/freezes/{id}", workspaceReaders, async (tx, { plane, caller, params, query }) => {
      const freeze = await freezeFor(tx, caller, params.id);
      const subject = await subjectById(tx, freeze.id);
      if (query.to_sign) await requireSignable(plane, tx, subject, caller);
      return {
        ...(await viewFreeze(plane, tx, freeze, caller.workspace.id)),
        lift: await viewSubject(plane, tx, subject),
      };
    }),

    writes(
      "POST /v1/freezes/{id}/approve-lift",
      apiCallers(),
      async (tx, { plane, caller, params, body, attempt }) => {
        const { id } = await freezeFor(tx, caller, params.id);
        attempt.subject = id;
        await submitSignature(plane, tx, await subjectById(tx, id), body, caller);
        return viewFreeze(plane, tx, await freezeById(tx, id), caller.workspace.id);
      },
    ),
  ],

  async describeRemaining(tx, workspaceId) {
    const active = freezesCovering(tx, workspaceId)
      .where("workspace_id", "is not", null)
      .where("lifted_at", "is", null);
    return (await active.executeTakeFirst()) && "an active freeze";
  },
};

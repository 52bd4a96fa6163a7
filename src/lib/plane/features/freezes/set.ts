import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import type { FreezeRequest } from "../../../protocol/api/freezes.ts";
import { DEFAULT_WORKSPACE, describeScope } from "../../../protocol/model/names.ts";
import { redactForRecord } from "../../../redact/text.ts";
import type { FreezeRow } from "../../../store/tables/signing.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import { type Caller, noSuchWorkspace, requireAuthority, workspacesOf } from "../../auth/caller.ts";
import { EVERYONE } from "../../auth/visibility.ts";
import type { Plane } from "../../plane.ts";
import { deriveEffect, draftSubject, NEVER_EXPIRES, storeSubject } from "../../signing/subjects.ts";
import { findWorkspace, type Workspace } from "../../state/directory.ts";
import { activeFreezes } from "../../state/frozen.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";
import { liftQuorum } from "../../state/settings.ts";
import { agentNamed } from "../agents/agents.ts";
import { liftersNow } from "./eligibility.ts";
import { lift } from "./lift.ts";

export interface FreezeTarget extends Pick<FreezeRow, "scope" | "scope_id" | "workspace_id" | "target"> {
  /** The target's workspace; for a freeze on everything, the caller's. */
  workspace: Workspace;
}

/** What a request would freeze, if the caller may freeze it. */
export async function freezeTarget(
  reader: Reader,
  caller: Caller,
  { scope, scope_id }: FreezeRequest,
): Promise<FreezeTarget> {
  let { workspace } = caller;
  if (scope === "global") {
    requireAuthority(caller, "freezes:global");
    return { scope, scope_id: PLANE_LEVEL, workspace_id: null, target: null, workspace };
  }
  if (scope === "workspace" && scope_id) {
    const named = (await workspacesOf(reader, caller)).find(({ id, name }) =>
      [id, name].includes(scope_id.toLowerCase()),
    );
    if (!named) throw noSuchWorkspace(scope_id);
    workspace = named;
  }
  requireAuthority(caller, "freezes:create", workspace);
  if (scope === "agent" && !scope_id)
    throw new Refusal("invalid_input", "scope_id must name the agent to freeze.");
  const { id, name } =
    scope === "agent" && scope_id ? await agentNamed(reader, workspace, scope_id) : workspace;
  return { scope, scope_id: id, workspace_id: workspace.id, target: name, workspace };
}

/** The freeze as it would be stored. Freezing again keeps the quorum and the eligible. */
export async function nextFreeze(
  reader: Reader,
  { workspace: _, ...target }: FreezeTarget,
): Promise<FreezeRow> {
  const active = (await activeFreezes(reader)).get(target.scope_id);
  if (active) return { ...active, generation: active.generation + 1 };
  return {
    id: uuid(),
    ...target,
    generation: 1,
    quorum: await liftQuorum(reader),
    eligible: JSON.stringify(await liftersNow(reader)),
    created_at: reader.now,
    lifted_at: null,
  };
}

export async function setFreeze(
  plane: Plane,
  tx: Tx,
  target: FreezeTarget,
  request: Pick<FreezeRequest, "reason" | "dedupe_key">,
  actor: Actor,
): Promise<FreezeRow> {
  const freeze = await nextFreeze(tx, target);
  const { id, generation } = freeze;
  const { dedupe_key } = request;
  // "This key leaked: …" is a likely reason, and the audit log can never be edited.
  const reason = request.reason && redactForRecord(request.reason);
  const repeat =
    dedupe_key &&
    (await tx.db
      .selectFrom("freeze_reasons")
      .select("generation")
      .where(({ and }) => and({ freeze_id: id, dedupe_key }))
      .executeTakeFirst());
  if (repeat) return { ...freeze, generation: generation - 1 };

  await tx.db
    .insertInto("freezes")
    .values(freeze)
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ generation }))
    .execute();
  const given = {
    given_by: actor.token ?? actor.person ?? "plane",
    reason: reason || null,
    dedupe_key: dedupe_key ?? null,
  };
  await tx.db
    .insertInto("freeze_reasons")
    .values({ freeze_id: id, generation, ...given, at: tx.now })
    .execute();
  for (const feature of plane.features) await feature.onFreeze?.(tx, freeze);
  // A subject needs a workspace, so the vote on a global freeze is kept in the one that cannot be removed.
  const lasting = freeze.workspace_id === null ? await findWorkspace(tx, DEFAULT_WORKSPACE) : undefined;
  await openLiftVote(plane, tx, freeze, lasting ?? target.workspace);

  tx.record("freeze.set", {
    visible_to: freeze.workspace_id ?? EVERYONE,
    ...actor,
    agent: freeze.scope === "agent" ? (freeze.target ?? undefined) : undefined,
    subject: id,
    scope: freeze.scope,
    summary: `freeze ${describeScope(freeze)}`,
    reason: reason || undefined,
    generation,
  });
  return freeze;
}

/** Opens the vote, or gives it the new generation's hash. */
async function openLiftVote(
  plane: Plane,
  tx: Tx,
  { id, created_at }: FreezeRow,
  workspace: Workspace,
): Promise<void> {
  const request = { freeze: id };
  const derived = await deriveEffect(tx, lift, request, {
    plane,
    workspace,
    origin: { person: null, agent: null, token: null },
  });
  if ("unchanged" in derived) return;
  const subject = await draftSubject(tx, lift, derived.effect, {
    created_at,
    id,
    workspace_id: workspace.id,
    expires_at: NEVER_EXPIRES,
  });
  await storeSubject(tx, subject, request, derived.effect);
}

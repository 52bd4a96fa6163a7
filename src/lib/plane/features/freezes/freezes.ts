import { iso, isoOrNull } from "../../../base/time.ts";
import type { FreezeView } from "../../../protocol/api/freezes.ts";
import type { FreezeRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Plane } from "../../plane.ts";
import { countsTowardQuorum } from "../../signing/lifting-keys.ts";
import { countedSigners } from "../../signing/signers.ts";
import { pastSignatures } from "../../signing/subject-views.ts";
import { subjectById } from "../../signing/subjects.ts";
import { currentLifters, findWorkspace } from "../../state/directory.ts";
import { activeFreezes } from "../../state/frozen.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";
import { eligibleKeys, eligibleOf } from "./eligibility.ts";

/** A card shows the newest reasons, and the audit log has them all. */
const MAX_REASONS_SHOWN = 20;

export const freezeById = (reader: Reader, id: string): Promise<FreezeRow> =>
  reader.db.selectFrom("freezes").selectAll().where("id", "=", id).executeTakeFirstOrThrow();

/** A workspace's own freezes, and those on everything. */
export const freezesCovering = (reader: Reader, workspaceId: string) =>
  reader.db
    .selectFrom("freezes")
    .selectAll()
    .where(({ or, eb }) => or([eb("workspace_id", "=", workspaceId), eb("workspace_id", "is", null)]));

export async function reasonsFor(reader: Reader, freeze: FreezeRow): Promise<FreezeView["reasons"]> {
  const rows = await reader.db
    .selectFrom("freeze_reasons")
    .selectAll()
    .where("freeze_id", "=", freeze.id)
    .where("generation", ">", freeze.generation - MAX_REASONS_SHOWN)
    .orderBy("generation")
    .execute();
  return rows.map(({ given_by, at, reason }) => ({ by: given_by, at: iso(at), reason }));
}

/** Other active freezes that keep some of the same agents frozen, as far as this workspace shows. */
export async function overlapping(reader: Reader, freeze: FreezeRow, workspaceId: string) {
  const overlaps = (other: FreezeRow) =>
    other.id !== freeze.id &&
    (other.workspace_id === null || other.workspace_id === workspaceId) &&
    !(other.scope === "agent" && freeze.scope === "agent");
  const others = [...(await activeFreezes(reader)).values()].filter(overlaps);
  return others.map(({ id, scope, target }) => ({ id, scope, target }));
}

async function whoCanVote(reader: Reader, freeze: FreezeRow, voted: string[]): Promise<string[]> {
  const names: string[] = [];
  for (const lifter of await currentLifters(reader)) {
    if (voted.includes(lifter.name)) continue;
    const keys = await eligibleKeys(reader, freeze, lifter);
    if ((await Promise.all(keys.map((key) => countsTowardQuorum(reader, lifter, key)))).includes(true))
      names.push(lifter.name);
  }
  return names;
}

export async function viewFreeze(
  plane: Plane,
  reader: Reader,
  freeze: FreezeRow,
  workspaceId: string,
): Promise<FreezeView> {
  const subject = await subjectById(reader, freeze.id);
  const active = freeze.lifted_at === null;
  const votes = active
    ? (await countedSigners(plane, reader, subject)).map(({ person, signedAt }) => ({
        person: person.name,
        at: iso(signedAt),
      }))
    : (await pastSignatures(reader, subject)).map(({ name, signed_at }) => ({
        person: name,
        at: iso(signed_at),
      }));
  const voters = votes.map(({ person }) => person);
  return {
    id: freeze.id,
    scope: freeze.scope,
    scope_id: freeze.scope_id === PLANE_LEVEL ? null : freeze.scope_id,
    target: freeze.target,
    workspace: (freeze.workspace_id && (await findWorkspace(reader, freeze.workspace_id))?.name) ?? null,
    state: active ? "active" : "lifted",
    created_at: iso(freeze.created_at),
    lifted_at: isoOrNull(freeze.lifted_at),
    reasons: await reasonsFor(reader, freeze),
    required_quorum: freeze.quorum,
    remaining_approvals: active ? Math.max(0, freeze.quorum - votes.length) : 0,
    hash: subject.hash,
    votes,
    eligible: eligibleOf(freeze).map(({ name }) => name),
    can_vote: active ? await whoCanVote(reader, freeze, voters) : [],
    still_frozen_by: await overlapping(reader, freeze, freeze.workspace_id ?? workspaceId),
  };
}

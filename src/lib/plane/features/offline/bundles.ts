import { Refusal } from "../../../base/errors.ts";
import { LIMITS } from "../../../base/limits.ts";
import { iso } from "../../../base/time.ts";
import type { Bundle } from "../../../protocol/api/offline.ts";
import type { SubjectView } from "../../../protocol/api/proposals.ts";
import { attest } from "../../../protocol/formats/attestation.ts";
import { findById, unindexed } from "../../../store/lookup.ts";
import type { SubjectRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, holds } from "../../auth/caller.ts";
import type { Plane } from "../../plane.ts";
import { requirePending, requireUnchangedEffect } from "../../signing/signed-decisions.ts";
import {
  inState,
  type SubjectQuery,
  subjectsVisibleTo,
  viewSubject,
  withHistory,
} from "../../signing/subject-views.ts";
import { subjectById } from "../../signing/subjects.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";
import { currentSealKey } from "../../state/seal-keys.ts";
import { withExtension } from "../approvals/approve.ts";

/** What the caller may read elsewhere. Lifts come first, so that no flood of requests can crowd one out. */
function readable(reader: Reader, caller: Caller): SubjectQuery[] {
  const others = subjectsVisibleTo(reader, caller, ["confirm", "approve", "consent"]);
  if (!holds(caller, "workspace:read")) return [others];
  // Unlike other changes to the whole plane, a freeze on everything is read from every workspace.
  const lifts = reader.db
    .selectFrom("subjects")
    .selectAll()
    .where("decision", "=", "lift")
    .where("level", "in", [caller.workspace.id, PLANE_LEVEL]);
  return [lifts, others];
}

export async function findReadable(
  reader: Reader,
  caller: Caller,
  id: string,
): Promise<SubjectRow | undefined> {
  const found = await Promise.all(readable(reader, caller).map((query) => findById(query, id)));
  return found.find(Boolean);
}

export async function signBundle(
  plane: Plane,
  reader: Reader,
  contents: Pick<Bundle, "items" | "workspaces">,
) {
  return attest(plane.identity.privateKey, "bundle+jwt", {
    plane_key: plane.identity.publicKey,
    url: plane.url,
    gateway_url: plane.gatewayUrl,
    seal_key: (await currentSealKey(reader)).public_key,
    exported_at: iso(reader.now),
    ...contents,
  });
}

async function namedSubjects(reader: Reader, caller: Caller, ids: string[]): Promise<SubjectRow[]> {
  const subjects = new Map<string, SubjectRow>();
  for (const id of ids) {
    const subject = await findReadable(reader, caller, id);
    if (!subject) {
      throw new Refusal(
        "not_found",
        `Nothing in workspace ${caller.workspace.name} has the id ${id}. See \`outturn status\`, or pass --workspace.`,
      );
    }
    subjects.set(subject.id, subject);
  }
  return [...subjects.values()];
}

async function pendingSubjects(reader: Reader, caller: Caller): Promise<SubjectRow[]> {
  const newest = readable(reader, caller).map((query) =>
    inState(query, "pending", reader.now)
      .orderBy(unindexed("id"), "desc")
      .limit(LIMITS.bundleItems + 1)
      .execute(),
  );
  return (await Promise.all(newest)).flat();
}

/** The lock is taken for one item at a time, so that a large bundle never holds up a freeze. */
async function currentView(
  plane: Plane,
  { id }: SubjectRow,
  extend: number | undefined,
): Promise<SubjectView> {
  const view = await plane.store.write(async (tx) => {
    const subject = await subjectById(tx, id);
    await requirePending(tx, subject);
    const { effect } = await requireUnchangedEffect(plane, tx, subject);
    const shown = extend ? await withExtension(plane, tx, subject, extend) : { subject, effect };
    return viewSubject(plane, tx, shown.subject, shown.effect);
  });
  return withHistory(plane, view);
}

interface BundleRequest {
  ids?: string[] | undefined;
  extend?: number | undefined;
}

/** A subject that can no longer be signed is refused if it was named, and otherwise left out. */
export async function gatherItems(
  plane: Plane,
  reader: Reader,
  caller: Caller,
  { ids, extend }: BundleRequest,
) {
  if (extend && !ids?.length)
    throw new Refusal("invalid_input", "An extended approval needs its request's id.");
  const subjects = await (ids ? namedSubjects(reader, caller, ids) : pendingSubjects(reader, caller));
  const items: SubjectView[] = [];
  let bytesLeft = LIMITS.bundleBytes - LIMITS.apiBodyBytes;
  for (const subject of subjects.slice(0, LIMITS.bundleItems)) {
    const item = await currentView(plane, subject, extend).catch((error) => {
      if (ids || !(error instanceof Refusal) || error.code === "unavailable") throw error;
    });
    if (!item) continue;
    bytesLeft -= Buffer.byteLength(JSON.stringify(item));
    if (bytesLeft < 0) return { items, more: true };
    items.push(item);
  }
  return { items, more: subjects.length > LIMITS.bundleItems };
}

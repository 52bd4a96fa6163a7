import { sql } from "kysely";
import { iso } from "../../base/time.ts";
import type { SubjectSummary, SubjectView } from "../../protocol/api/proposals.ts";
import type { DecisionKind } from "../../protocol/formats/statement.ts";
import type { Effect } from "../../protocol/model/effect.ts";
import type { SubjectRow } from "../../store/tables/signing.ts";
import type { Reader } from "../../store/transaction.ts";
import { type Caller, holds } from "../auth/caller.ts";
import { privateSessionOwner } from "../auth/visibility.ts";
import type { Plane } from "../plane.ts";
import { PLANE_LEVEL } from "../state/person-roles.ts";
import { findKind } from "./kind.ts";
import { countedSigners, remainingSignatures, signableUntil } from "./signers.ts";
import { effectOf } from "./subject-bodies.ts";
import { effectSummaryOf, kindOf, stateOf } from "./subjects.ts";

/**
 * Every look-up of subjects starts here. A caller sees those of this workspace, and of the whole
 * plane if they have a role on it; their own in any case; and nobody else's management session.
 */
export function subjectsVisibleTo(reader: Reader, caller: Caller, decisions: DecisionKind[]) {
  const { person, workspace } = caller;
  const readable = [workspace.id, PLANE_LEVEL].filter((level) => holds(caller, "workspace:read", level));
  // A token that may only freeze or seal must not reveal its creator's proposals.
  const seesOwn = caller.use !== "service" || holds(caller, "proposals:create");
  return reader.db
    .selectFrom("subjects")
    .selectAll()
    .where("decision", "in", decisions)
    .where(({ or, eb }) =>
      or([eb("private_to", "is", null), eb("private_to", "=", privateSessionOwner(caller))]),
    )
    .where(({ or, and, eb }) =>
      or([
        ...readable.map((level) => eb("level", "=", level)),
        ...(seesOwn ? [and([eb("person_id", "=", person.id), eb("workspace_id", "=", workspace.id)])] : []),
      ]),
    );
}

export type SubjectQuery = ReturnType<typeof subjectsVisibleTo>;

export function inState(query: SubjectQuery, state: SubjectRow["state"] | "any", now: number): SubjectQuery {
  if (state === "any") return query;
  if (state === "pending") return query.where("state", "=", sql.lit(state)).where("expires_at", ">", now);
  if (state === "confirmed") return query.where("state", "=", state);
  // This redundant condition lets the database use the partial index on unconfirmed subjects.
  const unconfirmed = query.where("state", "!=", sql.lit("confirmed"));
  if (state !== "expired") return unconfirmed.where("state", "=", state);
  return unconfirmed.where(({ or, and, eb }) =>
    or([eb("state", "=", "expired"), and([eb("state", "=", "pending"), eb("expires_at", "<=", now)])]),
  );
}

export async function summarizeSubject(reader: Reader, subject: SubjectRow): Promise<SubjectSummary> {
  const { title, origin, workspace, loosens } = effectSummaryOf(subject);
  return {
    id: subject.id,
    kind: subject.kind,
    state: stateOf(subject, reader.now),
    title,
    workspace: workspace?.name ?? null,
    origin,
    loosens,
    hash: subject.hash,
    created_at: iso(subject.created_at),
    expires_at: iso(await signableUntil(reader, subject)),
  };
}

export async function viewSubject(
  plane: Plane,
  reader: Reader,
  subject: SubjectRow,
  known?: Effect,
): Promise<SubjectView> {
  const summary = await summarizeSubject(reader, subject);
  const effect = known ?? (await effectOf(reader, subject));
  const pending = summary.state === "pending";
  const signers = pending ? await countedSigners(plane, reader, subject) : [];
  const signedBy = pending
    ? signers.map(({ person }) => person.name)
    : (await pastSignatures(reader, subject)).map(({ name }) => name);
  const context = pending ? await kindOf(plane, subject).context?.(reader, subject, effect) : undefined;
  return {
    ...summary,
    effect,
    context: { signed_by: signedBy, ...context },
    remaining_approvals: pending ? remainingSignatures(subject, signers) : 0,
  };
}

/** Adds the part of a view's context that is slow to compute. A route calls it after its transaction. */
export async function withHistory(plane: Plane, view: SubjectView): Promise<SubjectView> {
  const { effect, state, kind } = view;
  if (state !== "pending" || !effect.workspace) return view;
  const history = await findKind(plane, kind)?.history?.(
    plane.store.reader(),
    effect.workspace.id,
    effect as Effect,
  );
  return { ...view, context: { ...history, ...view.context } };
}

export const proposedWithHistory = async <Reply extends { proposal: SubjectView | null }>(
  plane: Plane,
  reply: Reply,
): Promise<Reply> =>
  reply.proposal ? { ...reply, proposal: await withHistory(plane, reply.proposal) } : reply;

/** Who signed the subject's last effect, whatever has become of them since. */
export const pastSignatures = (reader: Reader, subject: SubjectRow) =>
  reader.db
    .selectFrom("signatures")
    .innerJoin("people", "people.id", "person_id")
    .select(["name", "signed_at"])
    .where("subject_id", "=", subject.id)
    .where("hash", "=", subject.hash)
    .orderBy("signed_at")
    .execute();

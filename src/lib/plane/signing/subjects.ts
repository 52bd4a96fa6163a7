import { sql } from "kysely";
import { v7 as uuid } from "uuid";
import type { Effect } from "../../protocol/model/effect.ts";
import type { SubjectRow } from "../../store/tables/signing.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import type { Plane } from "../plane.ts";
import { PLANE_LEVEL } from "../state/person-roles.ts";
import { runTaskFrom } from "../worker/run-task.ts";
import { type ChangeContext, findKind, type Kind, oneSignerWith } from "./kind.ts";
import { storeBody } from "./subject-bodies.ts";

/**
 * A subject is anything that waits for signatures: a proposal, an approval request, a lift or a consent.
 * This is the part of its effect that lists and signature counts need.
 */
export interface EffectSummary extends Pick<Effect, "origin" | "signers" | "workspace"> {
  title: string;
  loosens: boolean;
}

/** The `expires_at` of a subject that waits for as long as it takes. */
export const NEVER_EXPIRES = Number.MAX_SAFE_INTEGER;

export const effectSummaryOf = (subject: SubjectRow): EffectSummary => JSON.parse(subject.outline);

export const stateOf = (
  subject: Pick<SubjectRow, "state" | "expires_at">,
  now: number,
): SubjectRow["state"] =>
  subject.state === "pending" && subject.expires_at <= now ? "expired" : subject.state;

export function kindOf(plane: Plane, subject: SubjectRow): Kind {
  const kind = findKind(plane, subject.kind);
  if (!kind) throw new Error(`A stored subject has the unknown kind ${subject.kind}`);
  return kind;
}

/** What a request would do to the present state. */
export async function deriveEffect(
  tx: Tx,
  kind: Kind,
  request: unknown,
  asked: ChangeContext,
): Promise<{ effect: Effect } | { unchanged: unknown }> {
  const derived = await kind.derive(tx, request, asked);
  if ("unchanged" in derived) return derived;
  const { workspace, origin } = asked;
  const ways = derived.signers ?? [[oneSignerWith(kind.authority)]];
  // What an agent proposes in someone's session is theirs alone to confirm.
  const owner = origin.agent !== null && kind.spec.decision === "confirm" ? origin.person : null;
  const effect: Effect = {
    kind: kind.spec.kind,
    workspace: derived.planeWide ? null : { id: workspace.id, name: workspace.name },
    origin,
    change: kind.spec.state(request),
    replaces: derived.replaces ?? null,
    becomes: derived.becomes ?? null,
    safety: derived.safety ?? [],
    diff: derived.diff ?? [],
    signers: owner === null ? ways : ways.map((way) => way.map((each) => ({ ...each, person: owner }))),
  };
  return { effect };
}

export const hashOfEffect = (tx: Tx, effect: Effect): Promise<string> => runTaskFrom(tx, "hashOf", effect);

type SubjectFields = Pick<SubjectRow, "workspace_id" | "expires_at"> &
  Partial<Pick<SubjectRow, "id" | "private_to" | "person_id" | "agent_id" | "session_id" | "created_at">>;

/** A pending subject for an effect, not yet stored. */
export async function draftSubject(
  tx: Tx,
  kind: Kind,
  effect: Effect,
  particulars: SubjectFields,
): Promise<SubjectRow> {
  const { origin, signers, workspace, safety } = effect;
  const loosens = safety.some(({ direction }) => direction === "loosens");
  const outline: EffectSummary = { title: kind.spec.title(effect), origin, signers, workspace, loosens };
  return {
    id: uuid(),
    decision: kind.spec.decision,
    kind: kind.spec.kind,
    state: "pending",
    level: workspace?.id ?? PLANE_LEVEL,
    private_to: null,
    person_id: null,
    agent_id: null,
    session_id: null,
    hash: await hashOfEffect(tx, effect),
    outline: JSON.stringify(outline),
    created_at: tx.now,
    decided_at: null,
    ...particulars,
  };
}

/** Stores a subject, or gives a stored one a new effect, which voids its earlier signatures. */
export async function storeSubject(
  tx: Tx,
  subject: SubjectRow,
  request: unknown,
  effect: Effect,
): Promise<void> {
  await tx.db
    .insertInto("subjects")
    .values(subject)
    .onConflict((conflict) =>
      conflict.column("id").doUpdateSet({ hash: subject.hash, outline: subject.outline }),
    )
    .execute();
  await storeBody(tx, subject.id, request, effect);
}

export const subjectById = (reader: Reader, id: string): Promise<SubjectRow> =>
  reader.db.selectFrom("subjects").selectAll().where("id", "=", id).executeTakeFirstOrThrow();

export async function settleSubject(
  tx: Tx,
  subject: SubjectRow,
  state: SubjectRow["state"],
): Promise<SubjectRow> {
  const settled = { state, decided_at: tx.now };
  await tx.db.updateTable("subjects").set(settled).where("id", "=", subject.id).execute();
  return { ...subject, ...settled };
}

/** A query that expires pending subjects early. The caller adds a `where` to say which. */
export const expireSubjects = ({ db, now }: Tx) =>
  db
    .updateTable("subjects")
    .set({ state: "expired", decided_at: now })
    .where("state", "=", sql.lit("pending"));

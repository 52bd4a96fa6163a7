import { canonical, sameJson } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import type { DecisionBody } from "../../protocol/api/proposals.ts";
import { changesKeys } from "../../protocol/formats/audit-verify.ts";
import { invalidSignature, type Statement, verifyDecision } from "../../protocol/formats/statement.ts";
import type { Effect } from "../../protocol/model/effect.ts";
import type { SubjectRow } from "../../store/tables/signing.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import type { Caller } from "../auth/caller.ts";
import { EVERYONE, visibleTo } from "../auth/visibility.ts";
import type { Plane } from "../plane.ts";
import { findPersonNamed, findWorkspace } from "../state/directory.ts";
import { refuseIfFrozen } from "../state/frozen.ts";
import type { ChangeContext, Signer } from "./kind.ts";
import { countedSigners, remainingSignatures, signableUntil, signerRefusal } from "./signers.ts";
import { effectOf, requestOf } from "./subject-bodies.ts";
import { deriveEffect, effectSummaryOf, hashOfEffect, kindOf, settleSubject, stateOf } from "./subjects.ts";

/** The signing engine: it checks a signature, counts it, and applies the change when the last one arrives. */

const signatureRequired = (cause: string): Refusal =>
  new Refusal(
    "signature_required",
    `${cause} Only a person's own key can approve this, through the outturn command.`,
  );

export function requireSignature(signature: string | null | undefined): string {
  if (!signature) throw signatureRequired("The request has no signature.");
  return signature;
}

export function requireLoginToken(submitter: Caller): void {
  if (submitter.use !== "login")
    throw signatureRequired("A service token can propose a change, but cannot confirm one.");
}

/** Verifies a signed statement against what is `expected`, and finds the person whose current key signed it. */
export async function verifySigner(
  plane: Plane,
  reader: Reader,
  signed: string,
  expected: Partial<Statement>,
): Promise<Signer & { statement: Statement }> {
  const { statement, key } = verifyDecision(signed, { ...expected, plane: plane.identity.fingerprint });
  const person = await findPersonNamed(reader, statement.person);
  if (!person?.keys.some(({ fingerprint }) => fingerprint === key.fingerprint)) {
    throw invalidSignature(
      `${key.fingerprint} is not a current key of that person. Check the name, or have an admin add the key`,
    );
  }
  return { person, fingerprint: key.fingerprint, signed, signedAt: reader.now, statement };
}

/** The same, for a decision that has not expired. */
export const verifyFreshSigner: typeof verifySigner = async (plane, reader, signed, expected) => {
  const signer = await verifySigner(plane, reader, signed, expected);
  if (Date.parse(signer.statement.expires_at) <= reader.now)
    throw invalidSignature("it has expired. Sign again");
  return signer;
};

export async function requirePending(reader: Reader, subject: SubjectRow): Promise<void> {
  const state = stateOf(subject, reader.now);
  if (state === "confirmed" || state === "rejected") {
    throw new Refusal(
      "already_decided",
      `That was already ${subject.decision === "lift" ? "lifted" : state}. There is nothing left to sign.`,
    );
  }
  if (subject.agent_id !== null) await refuseIfFrozen(reader, subject.workspace_id, subject.agent_id);
  if (state === "expired") {
    throw new Refusal("expired", "That has expired, or a freeze ended it. Request it again.");
  }
}

/** Derives the effect again. If its hash is no longer the subject's, it refuses and says what changed. */
export async function requireUnchangedEffect(plane: Plane, tx: Tx, subject: SubjectRow) {
  const stale = (cause: string) =>
    new Refusal(
      "effect_changed",
      `Things have changed since this was proposed, so propose it again. ${cause}`,
    );
  const workspace = await findWorkspace(tx, subject.workspace_id);
  if (!workspace) throw stale("Its workspace was removed.");
  const asked: ChangeContext = { plane, workspace, origin: effectSummaryOf(subject).origin };
  const request = await requestOf(tx, subject);
  const derived = await deriveEffect(tx, kindOf(plane, subject), request, asked).catch((error) => {
    const shouldRethrow =
      !(error instanceof Refusal) || error.code === "unavailable" || error.code === "frozen";
    throw shouldRethrow ? error : stale(error.message);
  });
  if ("unchanged" in derived) throw stale("It would now change nothing.");
  if ((await hashOfEffect(tx, derived.effect)) !== subject.hash)
    throw stale(describeDifference(await effectOf(tx, subject), derived.effect));
  return { asked, request, effect: derived.effect };
}

function describeDifference(then: Effect, now: Effect): string {
  if (!sameJson(then.replaces, now.replaces)) {
    const brief = (value: unknown) => (value === null ? "nothing" : canonical(value).slice(0, 300));
    return `It would have replaced ${brief(then.replaces)}, and would now replace ${brief(now.replaces)}.`;
  }
  const fields = (Object.keys(now) as (keyof Effect)[]).filter((field) => !sameJson(then[field], now[field]));
  return `What differs: ${fields.join(", ")}.`;
}

/** Refuses for any reason that the caller's signature would be, before they are asked to make it. */
export async function requireSignable(
  plane: Plane,
  tx: Tx,
  subject: SubjectRow,
  caller: Caller,
): Promise<void> {
  requireLoginToken(caller);
  await requirePending(tx, subject);
  const refusal = await signerRefusal(plane, tx, subject, caller.person);
  if (refusal) throw refusal;
  await requireUnchangedEffect(plane, tx, subject);
}

/** Counts one signature. The signer is whoever owns the key that verifies, who need not be the submitter. */
export async function submitSignature(
  plane: Plane,
  tx: Tx,
  subject: SubjectRow,
  body: DecisionBody,
  submitter: Caller,
): Promise<{ subject: SubjectRow; result?: unknown }> {
  const signature = requireSignature(body.signature);
  requireLoginToken(submitter);
  await requirePending(tx, subject);
  if (body.hash?.toLowerCase() !== subject.hash) {
    throw new Refusal("hash_mismatch", "That is not the hash of what is waiting. Read its card again.");
  }
  const kind = kindOf(plane, subject);
  const expected = { kind: subject.decision, subject: subject.id, hash: subject.hash };
  const { statement, ...signer } = await verifyFreshSigner(plane, tx, signature, expected);
  const expiresAt = Date.parse(statement.expires_at);
  if (expiresAt > (await signableUntil(tx, subject)))
    throw invalidSignature("its expiry is later than is allowed");
  const refusal = await signerRefusal(plane, tx, subject, signer.person, signer.fingerprint);
  if (refusal) throw refusal;
  if (kind.secretResult && signer.person.id !== submitter.person.id) {
    throw new Refusal(
      "forbidden",
      `This makes a token, so ${signer.person.name} must submit the signature themselves.`,
    );
  }
  const { asked, request, effect } = await requireUnchangedEffect(plane, tx, subject);

  const isNew = await storeSignature(tx, subject, signer, expiresAt);
  const signers = await countedSigners(plane, tx, subject);
  const entry = {
    person: signer.person.name,
    agent: effect.origin.agent ?? kind.agentNamedIn?.(effect),
    subject: subject.id,
    effect_hash: subject.hash,
    summary: effectSummaryOf(subject).title,
  };
  if (remainingSignatures(subject, signers) > 0) {
    const visible_to = visibleTo(subject.level, subject.private_to);
    if (isNew) tx.record("decision.signed", { ...entry, visible_to, signatures: [signature] });
    return { subject };
  }

  const result = await kind.apply(tx, request, { ...asked, subject, effect, signers, lastSigner: signer });
  // A global freeze is visible to everyone, so its lift is too.
  const liftsAll = subject.decision === "lift" && effect.workspace === null;
  const visible_to = changesKeys(subject.kind) || liftsAll ? EVERYONE : subject.level;
  const what = kind.auditFields?.(effect) ?? { effect };
  tx.record(kind.spec.kind, {
    ...entry,
    visible_to,
    ...what,
    signatures: signers.map(({ signed }) => signed),
  });
  return { subject: await settleSubject(tx, subject, "confirmed"), result };
}

/** Stores one signature for each person. Submitting an old signature again does not renew it. */
async function storeSignature(
  tx: Tx,
  subject: SubjectRow,
  signer: Signer,
  expiresAt: number,
): Promise<boolean> {
  const { person, fingerprint, signed, signedAt } = signer;
  const fresh = {
    fingerprint,
    hash: subject.hash,
    signed,
    signed_at: signedAt,
    expires_at: expiresAt,
    set_back_ms: 0,
  };
  const stored = await tx.db
    .insertInto("signatures")
    .values({ subject_id: subject.id, person_id: person.id, ...fresh })
    .onConflict((conflict) =>
      conflict
        .columns(["subject_id", "person_id"])
        .doUpdateSet(fresh)
        .where(({ or, eb }) =>
          or([
            eb("signatures.hash", "!=", subject.hash),
            eb("signatures.fingerprint", "!=", fingerprint),
            eb("signatures.expires_at", "!=", expiresAt),
          ]),
        ),
    )
    .executeTakeFirst();
  return Number(stored.numInsertedOrUpdatedRows) > 0;
}

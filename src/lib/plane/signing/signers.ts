import { Refusal } from "../../base/errors.ts";
import type { Requirement } from "../../protocol/model/effect.ts";
import type { SubjectRow } from "../../store/tables/signing.ts";
import type { Reader } from "../../store/transaction.ts";
import { missingAuthority } from "../auth/caller.ts";
import type { Plane } from "../plane.ts";
import { findPerson, type Person } from "../state/directory.ts";
import { lifetime } from "../state/settings.ts";
import type { Signer } from "./kind.ts";
import { countsTowardQuorum } from "./lifting-keys.ts";
import { effectSummaryOf, kindOf, NEVER_EXPIRES } from "./subjects.ts";

const meets = (person: Person, { holding, person: named }: Requirement, level: string): boolean =>
  (named ?? person.name) === person.name &&
  holding.every((authority) => person.access.holds(authority, level));

/** Why a person meets none of these requirements, or undefined if they meet one. */
export function unmetRequirement(
  person: Person,
  requirements: Requirement[],
  subject: SubjectRow,
): Refusal | undefined {
  if (requirements.some((each) => meets(person, each, subject.level))) return undefined;
  const open = requirements.find((each) => (each.person ?? person.name) === person.name);
  const missing = open?.holding.find((authority) => !person.access.holds(authority, subject.level));
  if (missing) return missingAuthority(person.name, missing, effectSummaryOf(subject).workspace?.name);
  return new Refusal("forbidden", `Only ${requirements[0]?.person} can sign this.`);
}

const isQuorum = ({ holding }: Requirement): boolean => holding.includes("freezes:lift");

async function keyTypeRefusal(
  reader: Reader,
  subject: SubjectRow,
  person: Person,
  fingerprint?: string,
): Promise<Refusal | undefined> {
  const besidesQuorum = effectSummaryOf(subject)
    .signers.flat()
    .filter((each) => !isQuorum(each));
  if (besidesQuorum.some((each) => meets(person, each, subject.level))) return undefined;
  if (await countsTowardQuorum(reader, person, fingerprint)) return undefined;
  return new Refusal(
    "not_eligible",
    `On this plane a lifter signs with a security key, and ${person.name}'s key is not one. See \`outturn keys rotate --help\`.`,
  );
}

/** Why this person, or this key of theirs, cannot sign a subject now. */
export async function signerRefusal(
  plane: Plane,
  reader: Reader,
  subject: SubjectRow,
  person: Person,
  fingerprint?: string,
): Promise<Refusal | undefined> {
  return (
    unmetRequirement(person, effectSummaryOf(subject).signers.flat(), subject) ??
    (await keyTypeRefusal(reader, subject, person, fingerprint)) ??
    kindOf(plane, subject).refuseSigner?.(reader, subject, person, fingerprint)
  );
}

/** The latest expiry that a decision signed at `from` may have. */
export const signableUntil = async (
  reader: Reader,
  subject: SubjectRow,
  from = reader.now,
): Promise<number> =>
  subject.expires_at === NEVER_EXPIRES ? from + (await lifetime(reader, "vote_ttl")) : subject.expires_at;

/** A signature counts while it is fresh, for the present hash, and its signer keeps key and authority. */
export async function countedSigners(plane: Plane, reader: Reader, subject: SubjectRow): Promise<Signer[]> {
  const rows = await reader.db
    .selectFrom("signatures")
    .selectAll()
    .where("subject_id", "=", subject.id)
    .where("hash", "=", subject.hash)
    .orderBy("signed_at")
    .execute();
  const signers: Signer[] = [];
  for (const { person_id, fingerprint, signed, signed_at, expires_at, set_back_ms } of rows) {
    const person = await findPerson(reader, person_id);
    if (!person?.keys.some((key) => key.fingerprint === fingerprint)) continue;
    const until = Math.min(
      expires_at - set_back_ms,
      await signableUntil(reader, subject, signed_at - set_back_ms),
    );
    if (until <= reader.now) continue;
    if (await signerRefusal(plane, reader, subject, person, fingerprint)) continue;
    const isOutsideQuorum = !(await countsTowardQuorum(reader, person, fingerprint));
    signers.push({ person, fingerprint, signed, signedAt: signed_at, isOutsideQuorum });
  }
  return signers;
}

/** The fewest further signatures that could complete it. */
export function remainingSignatures(subject: SubjectRow, signers: Signer[]): number {
  const counts = ({ person, isOutsideQuorum }: Signer, requirement: Requirement) =>
    meets(person, requirement, subject.level) && !(isOutsideQuorum && isQuorum(requirement));
  const shortfall = (requirement: Requirement) =>
    requirement.count - signers.filter((signer) => counts(signer, requirement)).length;
  return Math.min(...effectSummaryOf(subject).signers.map((way) => Math.max(0, ...way.map(shortfall))));
}

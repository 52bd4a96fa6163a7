import type { KeyObject } from "node:crypto";
import { v7 as uuid } from "uuid";
import { hashOf } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { iso, MINUTE } from "../../../base/time.ts";
import { type PublicKey, parsePublicKey, publicKeyOf } from "../../../crypto/ssh-keys.ts";
import { signSshsig } from "../../../crypto/sshsig.ts";
import { signDecision } from "../../../protocol/formats/statement.ts";
import { PLANE_RECOVERED } from "../../../protocol/model/audit-events.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import { EVERYONE } from "../../auth/visibility.ts";
import type { Plane } from "../../plane.ts";
import { canLift, findPerson, findPersonNamed } from "../../state/directory.ts";
import { activeFreezes } from "../../state/frozen.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";
import { type EligibleLifter, eligibleOf } from "../freezes/eligibility.ts";
import { giveRoles, insertKey, insertPerson, personKey, requireUnusedKey } from "../people/people.ts";
import { applyPeopleChange } from "../people/required-signers.ts";

export interface Enrolment {
  name: string;
  key: string;
  /** Roles on the whole plane. */
  roles: string[];
  /** The public half of the code that takes over. */
  recovery_key: string;
}

async function enrol(tx: Tx, { name, key, roles }: Enrolment): Promise<EligibleLifter> {
  const known = await findPersonNamed(tx, name);
  const id = known?.id ?? (await insertPerson(tx, name));
  const { fingerprint } = personKey(key);
  if (!known?.keys.some((each) => each.fingerprint === fingerprint)) {
    await requireUnusedKey(tx, personKey(key));
    await insertKey(tx, id, key);
  }
  await giveRoles(tx, id, PLANE_LEVEL, roles);
  const person = await findPerson(tx, id);
  if (!person || !canLift(person))
    throw new Refusal("forbidden", `A role of ${name}'s denies lifting. Enrol them under another name.`);
  return { id, name, keys: [fingerprint] };
}

/** Each freeze keeps its quorum and its votes. */
async function makeEligible(tx: Tx, lifter: EligibleLifter): Promise<string[]> {
  const freezes = [...(await activeFreezes(tx)).values()];
  for (const freeze of freezes) {
    const earlier = eligibleOf(freeze);
    const keys = [...new Set([...(earlier.find(({ id }) => id === lifter.id)?.keys ?? []), ...lifter.keys])];
    const eligible = JSON.stringify([...earlier.filter(({ id }) => id !== lifter.id), { ...lifter, keys }]);
    await tx.db.updateTable("freezes").set({ eligible }).where("id", "=", freeze.id).execute();
  }
  return freezes.map(({ id }) => id);
}

/** Enrols a lifter with the recovery code, which also signs its own replacement and is then void. */
export async function recover(plane: Plane, tx: Tx, code: KeyObject, change: Enrolment, actor: Actor) {
  if (publicKeyOf(code).fingerprint !== (await recoveryKey(tx)).fingerprint) {
    throw new Refusal(
      "invalid_signature",
      "That is not this plane's recovery code, so nothing was changed. A code is replaced each time it is used.",
    );
  }
  const lifter = await applyPeopleChange(tx, () => enrol(tx, change));
  const eligible_on = await makeEligible(tx, lifter);
  await storeRecoveryKey(tx, change.recovery_key);

  const effect = { kind: PLANE_RECOVERED, change };
  const [subject, hash] = [uuid(), hashOf(effect)];
  const statement = { plane: plane.identity.fingerprint, subject, hash, person: "recovery code" };
  const signature = await signDecision(
    { ...statement, kind: "confirm", expires_at: iso(tx.now + MINUTE) },
    async (message) => signSshsig(code, message),
  );
  tx.record(PLANE_RECOVERED, {
    visible_to: EVERYONE,
    ...actor,
    subject,
    summary: `enrol ${change.name} with the recovery code`,
    effect,
    effect_hash: hash,
    signatures: [signature],
  });
  return {
    name: change.name,
    roles: change.roles,
    fingerprint: personKey(change.key).fingerprint,
    eligible_on,
  };
}

export async function recoveryKey(reader: Reader): Promise<PublicKey> {
  const row = await reader.db.selectFrom("recovery_keys").select("public_key").executeTakeFirstOrThrow();
  return parsePublicKey(row.public_key);
}

/** There is only ever one. */
export async function storeRecoveryKey(tx: Tx, public_key: string): Promise<void> {
  await tx.db.deleteFrom("recovery_keys").execute();
  await tx.db.insertInto("recovery_keys").values({ public_key, created_at: tx.now }).execute();
}

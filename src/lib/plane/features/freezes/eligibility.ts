import type { FreezeRow } from "../../../store/tables/signing.ts";
import type { Reader } from "../../../store/transaction.ts";
import { currentLifters, type Person } from "../../state/directory.ts";

/** A lifter as they were when a freeze was set. */
export interface EligibleLifter {
  id: string;
  name: string;
  keys: string[];
}

export const liftersNow = async (reader: Reader): Promise<EligibleLifter[]> =>
  (await currentLifters(reader)).map(({ id, name, keys }) => ({
    id,
    name,
    keys: keys.map((key) => key.fingerprint),
  }));

export const eligibleOf = (freeze: FreezeRow): EligibleLifter[] => JSON.parse(freeze.eligible);

/** A person's present keys that may vote: those they had then, and those that such a key signed for. */
export async function eligibleKeys(reader: Reader, freeze: FreezeRow, person: Person): Promise<string[]> {
  const eligible = new Set(eligibleOf(freeze).find(({ id }) => id === person.id)?.keys);
  const vouched = await reader.db
    .selectFrom("keys")
    .select(["fingerprint", "vouched_by"])
    .where("person_id", "=", person.id)
    .execute();
  // A set visits what is added to it on the way, so this follows a chain of any length.
  for (const voucher of eligible) {
    for (const { fingerprint, vouched_by } of vouched) if (vouched_by === voucher) eligible.add(fingerprint);
  }
  return person.keys.map((key) => key.fingerprint).filter((fingerprint) => eligible.has(fingerprint));
}

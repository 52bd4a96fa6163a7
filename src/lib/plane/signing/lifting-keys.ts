import { isSecurityKey } from "../../crypto/ssh-keys.ts";
import type { Reader } from "../../store/transaction.ts";
import { canLift, type Person } from "../state/directory.ts";
import { setting } from "../state/settings.ts";

export const liftNeedsSecurityKey = async (reader: Reader): Promise<boolean> =>
  (await setting(reader, "lift_security_keys")) === "required";

const hasSecurityKey = ({ keys }: Person, fingerprint?: string): boolean =>
  keys.some((key) => (fingerprint ?? key.fingerprint) === key.fingerprint && isSecurityKey(key.public_key));

export const liftersWithSecurityKeys = (people: Person[]): number =>
  people.filter((person) => canLift(person) && hasSecurityKey(person)).length;

/**
 * Whether this key, or without one any key of theirs, is of a type that counts toward the quorum. That holds
 * for every use of the quorum, or software keys could turn the rule off or enrol a key that only claims to be hardware.
 */
export const countsTowardQuorum = async (
  reader: Reader,
  person: Person,
  fingerprint?: string,
): Promise<boolean> => !(await liftNeedsSecurityKey(reader)) || hasSecurityKey(person, fingerprint);

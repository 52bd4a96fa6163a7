import { hashOf } from "../../base/canonical.ts";
import { messageOf, Refusal } from "../../base/errors.ts";
import { parsePublicKey } from "../../crypto/ssh-keys.ts";
import { PLANE_CREATED, PLANE_RECOVERED, PLANE_RESTORED } from "../model/audit-events.ts";
import { readAttestation } from "./attestation.ts";
import { digestOf, type Entry, GENESIS, linkHash } from "./audit-chain.ts";
import { verifyDecision } from "./statement.ts";

interface KeyChange {
  change: { name: string; key: string; fingerprint: string; recovery_key?: string };
}

/** Key fingerprint to person. */
type TracedKeys = Map<string, string>;

const enrol = (keys: TracedKeys, { change }: KeyChange) =>
  keys.set(parsePublicKey(change.key).fingerprint, change.name);

/** How each kind of change moves keys. Every reader sees these entries, so anyone can trace a key. */
const KEY_CHANGES = new Map<string, (keys: TracedKeys, effect: KeyChange) => unknown>([
  ["person.add", enrol],
  ["key.add", enrol],
  [PLANE_RECOVERED, enrol],
  ["recovery.replace", () => {}],
  ["key.revoke", (keys, { change }) => keys.delete(change.fingerprint)],
  [
    "person.remove",
    (keys, { change }) => {
      for (const [key, person] of keys) if (person === change.name) keys.delete(key);
    },
  ],
]);

export const changesKeys = (type: string): boolean => KEY_CHANGES.has(type);

/** Entries that `audit verify` needs in full, which are therefore never archived. */
export const isNeverArchived = (entry: Entry): boolean =>
  entry.signatures !== undefined || [PLANE_CREATED, PLANE_RESTORED, "audit.archived"].includes(entry.type);

export const brokenAt = (seq: number, cause: string): Refusal =>
  new Refusal("audit_broken", `The audit log fails at entry ${seq}: ${cause}.`, {
    ok: false,
    first_bad_entry: seq,
  });

/** Checks a log an entry at a time. It keeps the keys and the applied subjects, not the entries. */
export class AuditVerifier {
  entries = 0;
  hidden = 0;
  decisions = 0;
  hash = GENESIS;
  /** The identity key that the first entry names. */
  planeKey = "";
  readonly keys: TracedKeys = new Map();
  readonly #keyChanges = new Set<unknown>();
  #plane = "";
  /** The fingerprint of the recovery code's key, which signs recoveries and nothing else. */
  #recovery = "";

  /** Throws `audit_broken` at the first entry that is wrong. */
  add(entry: Entry): void {
    const seq = this.entries + 1;
    try {
      this.#checkLink(entry, seq);
      if (seq === 1) this.#found(entry);
      else if (entry.signatures !== undefined || changesKeys(entry.type)) this.#checkSigned(entry);
    } catch (error) {
      throw brokenAt(seq, messageOf(error).replace(/\.$/, ""));
    }
    this.entries = seq;
    this.hash = entry.hash;
    if (entry.digest !== undefined) this.hidden += 1;
  }

  /** Checks that the plane signed for the log exactly as far as it has been read. */
  async close(checkpoint: string): Promise<void> {
    const end = await readAttestation(this.planeKey, "checkpoint+jwt", checkpoint);
    if (!end) throw brokenAt(this.entries, "its closing checkpoint was not signed by this plane");
    if (end.seq > this.entries) {
      throw brokenAt(this.entries + 1, `it is missing, though the plane signed for ${end.seq} entries`);
    }
    if (end.hash !== this.hash) throw brokenAt(this.entries, "it is not the entry that the plane signed for");
  }

  #checkLink(entry: Entry, seq: number): void {
    if (entry.seq !== seq) throw new Error("it is missing or out of order");
    const digest = digestOf(entry);
    if (digest === undefined || linkHash(this.hash, entry, digest) !== entry.hash) {
      throw new Error("it was changed after it was written");
    }
  }

  #found(entry: Entry): void {
    if (entry.type !== PLANE_CREATED) throw new Error("it is not the founding of a plane");
    this.planeKey = String(entry.plane_key);
    this.#plane = parsePublicKey(this.planeKey).fingerprint;
    this.#recovery = parsePublicKey(String(entry.recovery_key)).fingerprint;
    this.keys.set(parsePublicKey(String(entry.founder_key)).fingerprint, String(entry.person));
  }

  #checkSigned(entry: Entry): void {
    const { signatures, effect, effect_hash, subject, type } = entry;
    if (!Array.isArray(signatures) || signatures.length === 0) throw new Error("it has no signature");
    if (effect !== undefined && hashOf(effect) !== effect_hash)
      throw new Error("its effect is not the one signed");
    for (const signed of signatures) {
      const expected = { plane: this.#plane, subject: String(subject), hash: String(effect_hash) };
      const { statement, key } = verifyDecision(String(signed), expected);
      const traced =
        type === PLANE_RECOVERED
          ? key.fingerprint === this.#recovery
          : this.keys.get(key.fingerprint) === statement.person;
      if (!traced) {
        throw new Error(
          `it is signed by ${key.fingerprint}, a key that does not trace back to the founder's`,
        );
      }
      this.decisions += 1;
    }

    const moveKeys = KEY_CHANGES.get(type);
    if (!moveKeys) return;
    const signedKind = (effect as { kind?: string } | undefined)?.kind;
    if (signedKind !== type || this.#keyChanges.has(subject))
      throw new Error("it reuses another change's signatures");
    this.#keyChanges.add(subject);
    moveKeys(this.keys, effect as KeyChange);
    const { recovery_key } = (effect as KeyChange).change;
    if (recovery_key !== undefined) this.#recovery = parsePublicKey(recovery_key).fingerprint;
  }
}

import { Refusal } from "../../base/errors.ts";
import { iso } from "../../base/time.ts";
import type { SealKeyPair } from "../../crypto/seal.ts";
import { readPlaneConfig } from "../../files/plane-config.ts";
import { PLANE_LEVEL } from "../../plane/state/person-roles.ts";
import { currentSealKey } from "../../plane/state/seal-keys.ts";
import { readSealKeys } from "../../server/data-folder.ts";
import { StorageError } from "../../store/backend.ts";
import { readSnapshot } from "../../store/snapshot.ts";
import type { Reader } from "../../store/transaction.ts";
import { type BackupHeader, type BackupSecret, encrypterFor, writeBackupFile } from "./backup-file.ts";
import { hostActor, withPlane } from "./on-host.ts";

/** With several gateways, a rotation may not have reached this one, and its backup would open no new seal. */
async function requireCurrentKey(reader: Reader, pairs: SealKeyPair[]): Promise<void> {
  const { public_key } = await currentSealKey(reader);
  if (pairs.some(({ publicKey }) => publicKey === public_key)) return;
  throw new Refusal(
    "not_found",
    "This folder lacks the plane's current seal key. Back up on a gateway that has it.",
  );
}

/** Writes the database at one moment, with the plane's keys, to one encrypted file. */
export function backUp(folder: string, out: string, lock: BackupSecret) {
  const encrypter = encrypterFor(lock);
  return withPlane(folder, async ({ store, identity }) => {
    await requireCurrentKey(store.reader(), readSealKeys(folder));
    const made_at = iso(Date.now());
    let entries = 0;
    const snapshot = readSnapshot(store.backend);
    try {
      // The keys are read once the snapshot has begun, so it holds no seal to a newer key.
      const migrations = await snapshot.next();
      const header: BackupHeader = {
        outturn_backup: 1,
        made_at,
        config: readPlaneConfig(folder),
        identity: identity.privateKey.export({ format: "pem", type: "pkcs8" }).toString(),
        seal_keys: readSealKeys(folder),
      };
      async function* parts() {
        yield migrations.value;
        try {
          for await (const part of snapshot) {
            if ("table" in part && part.table === "head") entries += Number(part.rows[0]?.seq);
            // These join the chain when the backup is restored.
            if ("table" in part && part.table === "unchained")
              for (const row of part.rows) entries += JSON.parse(String(row.entries)).length;
            yield part;
          }
        } catch (error) {
          throw new StorageError(store.backend, error);
        }
      }
      await writeBackupFile(out, encrypter, header, parts());
    } finally {
      await snapshot.return(undefined);
    }
    const entry = {
      visible_to: PLANE_LEVEL,
      ...hostActor(),
      summary: `back up to entry ${entries}`,
      entries,
    };
    // A backup of a plane whose disk is full is still a backup.
    const recorded = await store
      .write(async (tx) => tx.record("plane.backup", entry))
      .then(
        () => true,
        () => false,
      );
    return { out, made_at, entries, plane_fingerprint: identity.fingerprint, recorded };
  });
}

import { createPrivateKey } from "node:crypto";
import { type PlaneConfig, urlsOf } from "../../files/plane-config.ts";
import type { PostgresUrl } from "../../net/postgres-url.ts";
import { EVERYONE } from "../../plane/auth/visibility.ts";
import { headOf } from "../../plane/features/audit/entries.ts";
import type { Plane } from "../../plane/plane.ts";
import { expireSubjects } from "../../plane/signing/subjects.ts";
import { PLANE_RESTORED } from "../../protocol/model/audit-events.ts";
import { openBackend } from "../../server/data-folder.ts";
import { createPlaneContext } from "../../server/serve.ts";
import { fromSnapshot } from "../../store/snapshot.ts";
import { Store } from "../../store/store.ts";
import type { Tx } from "../../store/transaction.ts";
import { prepareConfig } from "../create-plane.ts";
import { createDataFolder } from "../data-folder.ts";
import { type BackupSecret, readBackupFile } from "./backup-file.ts";
import { freezeFromHost } from "./freeze.ts";
import { hostActor } from "./on-host.ts";

export interface RestoreRequest {
  file: string;
  lock: BackupSecret;
  database: PostgresUrl | undefined;
  /** The new instance's settings, from those of the one that was backed up. */
  adapt(config: PlaneConfig): PlaneConfig;
}

/** A restore undoes every later revocation, rejection and freeze, so the plane starts frozen. */
async function markRestored(plane: Plane, tx: Tx, madeAt: string) {
  const { seq: entries } = await headOf(tx);
  const summary = `restore the backup of ${madeAt}`;
  tx.record(PLANE_RESTORED, { visible_to: EVERYONE, ...hostActor(), summary, made_at: madeAt });
  await expireSubjects(tx).where("decision", "!=", "lift").execute();
  const reason = `Restored from the backup of ${madeAt}, which ends at entry ${entries}. Repeat every later revocation and freeze before you lift this.`;
  return { entries, freeze: await freezeFromHost(plane, tx, { scope: "global", reason }) };
}

/** Makes a plane in a new folder from a backup. It is frozen from its first moment. */
export async function restore(folder: string, { file, lock, database, adapt }: RestoreRequest) {
  const { header, parts } = await readBackupFile(file, lock);
  const { role: _, ...earlier } = header.config;
  const config = await prepareConfig(folder, adapt(earlier));
  const identity = createPrivateKey(header.identity);
  const mark = async (tx: Tx, store: Store) => {
    const plane = createPlaneContext(store, identity, config, new AbortController().signal);
    return {
      plane_fingerprint: plane.identity.fingerprint,
      ...(await markRestored(plane, tx, header.made_at)),
    };
  };
  const restored = await createDataFolder(
    folder,
    { config, identity, sealKeys: header.seal_keys, database },
    async () => Store.create(await openBackend(folder, config), mark, fromSnapshot(parts)),
  );
  return { data: folder, ...urlsOf(config), made_at: header.made_at, ...restored };
}

import { type AddressInfo, createServer, type Server } from "node:net";
import { newPrivateKey } from "../crypto/new-key.ts";
import { newRecoveryCode, recoveryKeyOf } from "../crypto/recovery-code.ts";
import { newSealKeyPair, sealKeyId } from "../crypto/seal.ts";
import { publicKeyOf } from "../crypto/ssh-keys.ts";
import { checkPlaneConfig, type PlaneConfig } from "../files/plane-config.ts";
import { readServerTls } from "../files/plane-tls.ts";
import type { PostgresUrl } from "../net/postgres-url.ts";
import { EVERYONE } from "../plane/auth/visibility.ts";
import { giveRoles, insertKey, insertPerson } from "../plane/features/people/people.ts";
import { insertWorkspace } from "../plane/features/workspaces/workspaces.ts";
import { PLANE_CREATED } from "../protocol/model/audit-events.ts";
import { DEFAULT_WORKSPACE } from "../protocol/model/names.ts";
import { openBackend } from "../server/data-folder.ts";
import { listen } from "../server/listener.ts";
import { Store } from "../store/store.ts";
import type { Tx } from "../store/transaction.ts";
import { createDataFolder, requireNewFolder } from "./data-folder.ts";

/** Checks all that can be checked before anything is made, and turns port 0 into a free one. */
export async function prepareConfig(folder: string, given: PlaneConfig): Promise<PlaneConfig> {
  const wanted = checkPlaneConfig(given);
  requireNewFolder(folder);
  readServerTls(folder, wanted);
  const probes: Server[] = [];
  const claim = async (port: number) => {
    const probe = createServer();
    probes.push(probe);
    await listen(probe, wanted.listen, port);
    return (probe.address() as AddressInfo).port;
  };
  try {
    return { ...wanted, port: await claim(wanted.port), gateway_port: await claim(wanted.gateway_port) };
  } finally {
    for (const probe of probes) probe.close();
  }
}

/** Makes a plane's keys, its first workspace and its founder. If it fails, it leaves nothing. */
export async function createPlane(
  folder: string,
  config: PlaneConfig,
  founder: { name: string; key: string },
  database?: PostgresUrl,
) {
  const identity = newPrivateKey("ed25519");
  const sealKey = await newSealKeyPair();
  const recoveryCode = newRecoveryCode();
  const initialize = async (tx: Tx) => {
    const key_id = sealKeyId(sealKey.publicKey);
    await tx.db
      .insertInto("seal_keys")
      .values({ key_id, public_key: sealKey.publicKey, created_at: tx.now })
      .execute();
    const recovery_key = publicKeyOf(recoveryKeyOf(recoveryCode)).line;
    await tx.db
      .insertInto("recovery_keys")
      .values({ public_key: recovery_key, created_at: tx.now })
      .execute();
    const workspace = await insertWorkspace(tx, DEFAULT_WORKSPACE);
    const personId = await insertPerson(tx, founder.name);
    await insertKey(tx, personId, founder.key);
    await giveRoles(tx, personId, workspace.id, ["owner", "lifter", "admin"]);
    tx.record(PLANE_CREATED, {
      visible_to: EVERYONE,
      person: founder.name,
      summary: "found the plane",
      founder_key: founder.key,
      plane_key: publicKeyOf(identity).line,
      seal_key: sealKey.publicKey,
      recovery_key,
    });
    return workspace;
  };
  const workspace = await createDataFolder(
    folder,
    { config, identity, sealKeys: [sealKey], database },
    async () => Store.create(await openBackend(folder, config), initialize),
  );
  return { planeKey: publicKeyOf(identity), sealKey: sealKey.publicKey, workspace, recoveryCode };
}

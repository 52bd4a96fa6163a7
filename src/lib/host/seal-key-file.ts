import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../base/errors.ts";
import { iso } from "../base/time.ts";
import { newSealKeyPair, sealKeyId } from "../crypto/seal.ts";
import { SEAL_KEY_FILE } from "../files/plane-config.ts";
import { writePrivateJson } from "../files/private-files.ts";
import { resealAll } from "../gateway/reseal.ts";
import { SealKeyring } from "../gateway/seal-keyring.ts";
import { PLANE_LEVEL } from "../plane/state/person-roles.ts";
import { openStore, readSealKeys } from "../server/data-folder.ts";
import type { Reader } from "../store/transaction.ts";

/** Time for a gateway that read a credential just before it was resealed to finish opening it. */
const SETTLE_MS = 500;

/** Adds a key to a gateway's folder, and gives its public half. Nothing is sealed to it until an owner signs. */
export async function addSealKey(folder: string): Promise<string> {
  const pair = await newSealKeyPair();
  writePrivateJson(join(folder, SEAL_KEY_FILE), [...readSealKeys(folder), pair]);
  return pair.publicKey;
}

/** A management turn carries a token that is sealed to the key that was current when it started. */
async function requireNoOlderManagementTurn(reader: Reader, since: number): Promise<void> {
  const session = await reader.db
    .selectFrom("sessions")
    .select("ends_at")
    .where("ended_at", "is", null)
    .where("leased_until", ">", reader.now)
    .where("private_to", "is not", null)
    .where("started_at", "<=", since)
    .orderBy("ends_at", "desc")
    .executeTakeFirst();
  if (!session) return;
  throw new Refusal(
    "failed",
    `Every credential has moved, but a management session still needs the old key. Run this again when it is over, by ${iso(session.ends_at)}.`,
  );
}

/** Moves every credential to the current key, and erases from this folder the keys that it replaced. */
export async function retireSealKeys(folder: string) {
  const keyring = new SealKeyring(() => readSealKeys(folder));
  const store = await openStore(folder);
  try {
    const reader = store.reader();
    const [current, ...older] = await reader.db
      .selectFrom("seal_keys")
      .selectAll()
      .orderBy("created_at", "desc")
      .execute();
    const moved = await resealAll(store, keyring);
    const retired = keyring.keyIds().filter((id) => older.some(({ key_id }) => key_id === id));
    if (retired.length === 0) return { ...moved, retired };
    await requireNoOlderManagementTurn(reader, current?.created_at ?? 0);
    if (moved.resealed > 0) await sleep(SETTLE_MS);
    const summary = `erase seal key ${retired.join(", ")} from a gateway`;
    await store.write(async (tx) => tx.record("seal_key.retire", { visible_to: PLANE_LEVEL, summary }));
    const kept = readSealKeys(folder).filter(({ publicKey }) => !retired.includes(sealKeyId(publicKey)));
    writePrivateJson(join(folder, SEAL_KEY_FILE), kept);
    return { ...moved, retired };
  } finally {
    await store.close();
  }
}

import { type PublicKey, parsePublicKey } from "../../../crypto/ssh-keys.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";

export async function recoveryKey(reader: Reader): Promise<PublicKey> {
  const row = await reader.db.selectFrom("recovery_keys").select("public_key").executeTakeFirstOrThrow();
  return parsePublicKey(row.public_key);
}

/** There is only ever one. */
export async function storeRecoveryKey(tx: Tx, public_key: string): Promise<void> {
  await tx.db.deleteFrom("recovery_keys").execute();
  await tx.db.insertInto("recovery_keys").values({ public_key, created_at: tx.now }).execute();
}

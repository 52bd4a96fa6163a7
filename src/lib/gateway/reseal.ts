import { Refusal } from "../base/errors.ts";
import { CREDENTIAL_LABEL } from "../crypto/seal.ts";
import { currentSealKey } from "../plane/state/seal-keys.ts";
import type { Store } from "../store/store.ts";
import type { SealKeyring } from "./seal-keyring.ts";
import { resealWebhooks } from "./webhooks/reseal.ts";

const ROWS_AT_ONCE = 100;

/**
 * Reseals every stored secret to the current key while the plane runs, with each binding's bytes unchanged.
 * Gives how many moved, and the names of those that do not open.
 */
export async function resealAll(store: Store, keyring: SealKeyring) {
  const { key_id } = await currentSealKey(store.reader());
  // The database names the current key, and whoever can edit it must not be sent the secrets.
  if (!keyring.keyIds().includes(key_id)) {
    throw new Refusal(
      "not_found",
      `This folder lacks the current seal key ${key_id}. Copy seal.key from the gateway where it was made.`,
    );
  }
  const unopened = await resealWebhooks(store, keyring, key_id);
  let resealed = 0;
  for (let after = ""; ; ) {
    const rows = await store
      .reader()
      .db.selectFrom("credentials")
      .selectAll()
      .where("id", ">", after)
      .where("key_id", "!=", key_id)
      .where("revoked_at", "is", null)
      .orderBy("id")
      .limit(ROWS_AT_ONCE)
      .execute();
    if (rows.length === 0) return { key_id, resealed, unopened };
    after = rows.at(-1)?.id ?? after;
    const moved = await Promise.all(
      rows.map(async (row) => {
        const [binding, old] = [Buffer.from(row.binding, "base64"), Buffer.from(row.sealed ?? "", "base64")];
        const sealed = await keyring
          .reseal(row.key_id, key_id, CREDENTIAL_LABEL, binding, old)
          .catch((error) => {
            if (error.code !== "seal_invalid") throw error;
            unopened.push(row.name);
          });
        return sealed ? [{ row, sealed: sealed.toString("base64") }] : [];
      }),
    );
    resealed += await store.write(async (tx) => {
      let count = 0;
      for (const { row, sealed } of moved.flat()) {
        // One that was rotated or revoked meanwhile is left as it is now.
        const { numUpdatedRows } = await tx.db
          .updateTable("credentials")
          .set({ sealed, key_id })
          .where(({ and }) => and({ id: row.id, sealed: row.sealed }))
          .executeTakeFirstOrThrow();
        if (!numUpdatedRows) continue;
        count += 1;
        const summary = `reseal credential ${row.name} to key ${key_id}`;
        tx.record("credential.reseal", { visible_to: row.workspace_id, credential: row.id, summary });
      }
      return count;
    });
  }
}

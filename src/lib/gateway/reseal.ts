import { Refusal } from "../base/errors.ts";
import { CREDENTIAL_LABEL } from "../crypto/seal.ts";
import { liveWebhooks, webhookSettingsOf } from "../plane/features/webhooks/webhooks.ts";
import { currentSealKey } from "../plane/state/seal-keys.ts";
import { WEBHOOK_LABEL, webhookBinding } from "../protocol/kinds/webhooks.ts";
import { shortId } from "../protocol/model/names.ts";
import type { Store } from "../store/store.ts";
import type { SealKeyring } from "./seal-keyring.ts";

const PAGE_SIZE = 100;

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
      .limit(PAGE_SIZE)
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

/** Moves every webhook's seal to this key, and gives the names of those that do not open. */
export async function resealWebhooks(store: Store, keyring: SealKeyring, key_id: string): Promise<string[]> {
  const unopened: string[] = [];
  for (const row of await liveWebhooks(store.reader()).where("key_id", "!=", key_id).execute()) {
    const [binding, old] = [
      webhookBinding(row.workspace_id, webhookSettingsOf(row)),
      Buffer.from(row.sealed ?? "", "base64"),
    ];
    const sealed = await keyring.reseal(row.key_id, key_id, WEBHOOK_LABEL, binding, old).catch((error) => {
      if (error.code !== "seal_invalid") throw error;
      unopened.push(`webhook ${row.name ?? shortId(row.id)}`);
    });
    if (!sealed) continue;
    await store.write((tx) =>
      tx.db
        .updateTable("webhooks")
        .set({ sealed: sealed.toString("base64"), key_id })
        .where(({ and }) => and({ id: row.id, sealed: row.sealed }))
        .execute(),
    );
  }
  return unopened;
}

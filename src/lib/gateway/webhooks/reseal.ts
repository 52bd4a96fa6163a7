import { liveWebhooks, termsOf } from "../../plane/features/webhooks/webhooks.ts";
import { WEBHOOK_LABEL, webhookBinding } from "../../protocol/kinds/webhooks.ts";
import { shortId } from "../../protocol/model/names.ts";
import type { Store } from "../../store/store.ts";
import type { SealKeyring } from "../seal-keyring.ts";

/** Moves every webhook's seal to this key, and gives the names of those that do not open. */
export async function resealWebhooks(store: Store, keyring: SealKeyring, key_id: string): Promise<string[]> {
  const unopened: string[] = [];
  for (const row of await liveWebhooks(store.reader()).where("key_id", "!=", key_id).execute()) {
    const [binding, old] = [
      webhookBinding(row.workspace_id, termsOf(row)),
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

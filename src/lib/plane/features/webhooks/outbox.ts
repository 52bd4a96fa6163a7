import { v7 as uuid } from "uuid";
import { hashOf } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { receiverOf } from "../../../protocol/kinds/webhooks.ts";
import { type AuditEvent, auditEventsOf, urgencyOf } from "../../../protocol/model/audit-events.ts";
import type { MessageRow, WebhookRow } from "../../../store/tables/webhooks.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import { readableByWebhook } from "../../auth/visibility.ts";
import { findWorkspace } from "../../state/directory.ts";
import { entryOf } from "../audit/entries.ts";
import { bodyOf } from "./message.ts";
import { liveWebhooks, updateWebhook, webhookSettingsOf } from "./webhooks.ts";

/**
 * Messages are made from the audit log, behind a cursor that moves in the same transaction. So whatever
 * was acknowledged is queued exactly once, and no request waits for a receiver.
 */

const PAGE_SIZE = 200;

export const sendingWebhooks = (reader: Reader) => liveWebhooks(reader).where("stopped_at", "is", null);

export function entriesToSend(reader: Reader, webhook: WebhookRow, after: number) {
  const terms = webhookSettingsOf(webhook);
  return reader.db
    .selectFrom("audit")
    .selectAll()
    .where("type", "in", terms.events.flatMap(auditEventsOf))
    .where("seq", ">", after)
    .where("visible_to", "in", readableByWebhook(webhook.workspace_id, terms.plane_events))
    .orderBy("seq");
}

/** Queues a webhook's next entries after `scannedThrough`, and returns whether there may be more. */
export async function queueMessages(tx: Tx, id: string, scannedThrough: number): Promise<boolean> {
  const webhook = await sendingWebhooks(tx).where("id", "=", id).executeTakeFirst();
  const workspace = webhook && (await findWorkspace(tx, webhook.workspace_id));
  if (!webhook || !workspace) return false;
  const after = Math.max(webhook.queued_through, scannedThrough);
  const rows = await entriesToSend(tx, webhook, after).limit(PAGE_SIZE).execute();
  const messages = rows.map(
    (row): MessageRow => ({
      // From the entry's hash, so that a restored plane repeats an id only with its message.
      id: `msg_${hashOf([id, row.hash]).slice(0, 32)}`,
      webhook_id: id,
      seq: row.seq,
      urgency: urgencyOf(row.type as AuditEvent),
      body: bodyOf(entryOf(row), webhookSettingsOf(webhook), workspace.name),
      attempts: 0,
      due_at: tx.now,
      created_at: tx.now,
    }),
  );
  if (messages.length > 0) await tx.db.insertInto("outbox").values(messages).execute();
  await updateWebhook(tx, id, { queued_through: rows.at(-1)?.seq ?? after });
  return rows.length === PAGE_SIZE;
}

/** Gives the id of the test message: the one that is already waiting, if there is one. */
export async function queueTest(tx: Tx, webhook: WebhookRow, { workspace, actor }: Caller): Promise<string> {
  if (webhook.stopped_at !== null)
    throw new Refusal(
      "invalid_input",
      "Its receiver answered 410 Gone, so it is stopped. Remove it and add it again.",
    );
  const waiting = await tx.db
    .selectFrom("outbox")
    .select("id")
    .where("webhook_id", "=", webhook.id)
    .where("seq", "is", null)
    .executeTakeFirst();
  if (waiting) return waiting.id;
  const terms = webhookSettingsOf(webhook);
  const about = { ...actor, subject: webhook.id, summary: `test the webhook to ${receiverOf(terms)}` };
  const message: MessageRow = {
    id: `msg_${uuid().replaceAll("-", "")}`,
    webhook_id: webhook.id,
    seq: null,
    urgency: 0,
    body: bodyOf({ type: "webhook.test", at: iso(tx.now), ...about }, terms, workspace.name),
    attempts: 0,
    due_at: tx.now,
    created_at: tx.now,
  };
  await tx.db.insertInto("outbox").values(message).execute();
  tx.record("webhook.test", { visible_to: workspace.id, ...about });
  return message.id;
}

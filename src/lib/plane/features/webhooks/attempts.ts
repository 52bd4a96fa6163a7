import { plural } from "../../../base/text.ts";
import { DAY, HOUR, iso, MINUTE, SECOND } from "../../../base/time.ts";
import { receiverOf, type WebhookAttempt } from "../../../protocol/kinds/webhooks.ts";
import type { AuditEvent } from "../../../protocol/model/audit-events.ts";
import type { MessageRow, WebhookRow } from "../../../store/tables/webhooks.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { sendingWebhooks } from "./outbox.ts";
import { emptyOutbox, updateWebhook, webhookSettingsOf } from "./webhooks.ts";

/** How long a receiver has to answer. */
export const DELIVERY_TIMEOUT_MS = 15 * SECOND;

/** An instance that dies in the middle of a call holds the webhook for this long. */
const LEASE_MS = 2 * DELIVERY_TIMEOUT_MS;

const MESSAGE_TTL_MS = 3 * DAY;
const FIRST_RETRY_MS = SECOND;
const MAX_RETRY_DELAY_MS = 5 * MINUTE;

export interface Claim {
  webhook: WebhookRow;
  message: MessageRow;
}

export interface DeliveryResult extends Pick<WebhookAttempt, "status" | "error"> {
  /** How long the receiver asked to be left alone. */
  pauseMs?: number;
}

export const dueFor = (reader: Reader, webhookId: string): Promise<MessageRow | undefined> =>
  reader.db
    .selectFrom("outbox")
    .selectAll()
    .where("webhook_id", "=", webhookId)
    .where("due_at", "<=", reader.now)
    .orderBy("urgency")
    .orderBy("due_at")
    .orderBy("seq")
    .limit(1)
    .executeTakeFirst();

function recordLoss(tx: Tx, type: AuditEvent, webhook: WebhookRow, what: string): void {
  const summary = `the webhook to ${receiverOf(webhookSettingsOf(webhook))} ${what}`;
  tx.record(type, { visible_to: webhook.workspace_id, subject: webhook.id, summary });
}

/** Takes a webhook's next message. Until it is settled, no other instance calls that receiver. */
export async function claimNext(tx: Tx, id: string): Promise<Claim | undefined> {
  const webhook = await sendingWebhooks(tx).where("id", "=", id).executeTakeFirst();
  if (!webhook || webhook.busy_until > tx.now) return undefined;
  const message = await dueFor(tx, id);
  if (!message) return undefined;
  const lease = { busy_until: tx.now + LEASE_MS };
  await updateWebhook(tx, id, lease);
  return { webhook: { ...webhook, ...lease }, message };
}

/** For a call that was cut short from this side, which is no fault of the receiver's. */
export async function release(tx: Tx, { webhook }: Claim, until = 0): Promise<void> {
  await tx.db
    .updateTable("webhooks")
    .set({ busy_until: until })
    .where(({ and }) => and({ id: webhook.id, busy_until: webhook.busy_until }))
    .execute();
}

async function retryLater(tx: Tx, { webhook, message }: Claim): Promise<void> {
  const pause = Math.min(FIRST_RETRY_MS * 3 ** message.attempts, HOUR / 4) * (0.8 + 0.4 * Math.random());
  await tx.db
    .updateTable("outbox")
    .set({ attempts: message.attempts + 1, due_at: tx.now + Math.round(pause) })
    .where("id", "=", message.id)
    .execute();
  // An hour's worth at a time, so that a dead receiver does not fill the audit log.
  if (message.created_at > tx.now - MESSAGE_TTL_MS - HOUR) return;
  const { numDeletedRows } = await tx.db
    .deleteFrom("outbox")
    .where("webhook_id", "=", webhook.id)
    .where("created_at", "<", tx.now - MESSAGE_TTL_MS)
    .executeTakeFirstOrThrow();
  recordLoss(tx, "webhook.undelivered", webhook, `never took ${plural(Number(numDeletedRows), "message")}`);
}

export async function recordDelivery(
  tx: Tx,
  claim: Claim,
  { status, error, pauseMs = 0 }: DeliveryResult,
): Promise<void> {
  const { webhook, message } = claim;
  const attempt = JSON.stringify({ message: message.id, at: iso(tx.now), status, error });
  const isTest = message.seq === null;
  await release(tx, claim, pauseMs && tx.now + Math.min(pauseMs, MAX_RETRY_DELAY_MS));
  await updateWebhook(tx, webhook.id, {
    last_attempt: attempt,
    ...(isTest && { last_test: attempt }),
    ...(error === null && { delivered_at: tx.now }),
    ...(status === 410 && { stopped_at: tx.now }),
  });
  if (status === 410) {
    await emptyOutbox(tx, webhook.id);
    recordLoss(tx, "webhook.stopped", webhook, "answered 410 Gone, and is told nothing more");
  } else if (error === null || isTest)
    await tx.db.deleteFrom("outbox").where("id", "=", message.id).execute();
  else await retryLater(tx, claim);
}

import { createHmac } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import type { Outbound } from "../../net/outbound.ts";
import {
  type Claim,
  DELIVERY_TIMEOUT_MS,
  type DeliveryResult,
} from "../../plane/features/webhooks/attempts.ts";
import { webhookSettingsOf } from "../../plane/features/webhooks/webhooks.ts";
import {
  SECRET_PREFIX,
  WEBHOOK_LABEL,
  type WebhookSecrets,
  webhookBinding,
} from "../../protocol/kinds/webhooks.ts";
import type { MessageRow } from "../../store/tables/webhooks.ts";
import type { SealKeyring } from "../seal-keyring.ts";

export interface DeliveryContext {
  keyring: SealKeyring;
  outbound: Outbound;
}

/** The signature headers of the Standard Webhooks specification. */
function signedHeaders({ id, body }: MessageRow, secret: string) {
  const timestamp = String(Math.floor(Date.now() / SECOND));
  const key = Buffer.from(secret.slice(SECRET_PREFIX.length), "base64");
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
}

function answerOf(status: number, retryAfter: unknown): DeliveryResult {
  if (status >= 200 && status < 300) return { status, error: null };
  const redirect = status >= 300 && status < 400 ? ", a redirect, which is never followed" : "";
  const seconds = /^\d{1,9}$/.test(String(retryAfter)) ? Number(retryAfter) : status === 429 ? 1 : 0;
  return { status, error: `The receiver answered ${status}${redirect}.`, pauseMs: seconds * SECOND };
}

/** One attempt. Only the status and `Retry-After` of the reply are read. */
export async function deliver(
  { keyring, outbound }: DeliveryContext,
  claim: Claim,
  closing: AbortSignal,
): Promise<DeliveryResult> {
  const { webhook, message } = claim;
  const terms = webhookSettingsOf(webhook);
  const cut = new AbortController();
  const stop = () =>
    cut.abort(
      new Refusal(
        "upstream_timeout",
        `The receiver sent no reply in ${DELIVERY_TIMEOUT_MS / SECOND} seconds.`,
      ),
    );
  const timer = setTimeout(stop, DELIVERY_TIMEOUT_MS);
  closing.addEventListener("abort", stop);
  try {
    const [binding, sealed] = [
      webhookBinding(webhook.workspace_id, terms),
      Buffer.from(webhook.sealed ?? "", "base64"),
    ];
    const { path, secret }: WebhookSecrets = JSON.parse(
      await keyring.open(webhook.key_id, WEBHOOK_LABEL, binding, sealed),
    );
    closing.throwIfAborted();
    const reply = await outbound.request({
      host: terms.host,
      port: terms.port,
      tls: !terms.http,
      internal: terms.internal,
      method: "POST",
      path,
      headers: {
        "content-type": "application/json",
        "user-agent": "outturn",
        ...signedHeaders(message, secret),
      },
      body: message.body,
      signal: cut.signal,
    });
    reply.discard();
    return answerOf(reply.status, reply.headers["retry-after"]);
  } catch (error) {
    // Any other message might quote what was sealed.
    const cause =
      error instanceof Refusal
        ? error.message
        : "The webhook's sealed path and secret cannot be read. Add the webhook again.";
    return { status: null, error: cause };
  } finally {
    clearTimeout(timer);
    closing.removeEventListener("abort", stop);
  }
}

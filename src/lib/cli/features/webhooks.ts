import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { receiverOf, type WebhookAttempt } from "../../protocol/kinds/webhooks.ts";
import type { Operator } from "../framework/operator.ts";
import { givenOrPicked } from "../framework/pick.ts";

export const WEBHOOK_HINT = "Its id, name or host";

/** Time for a call that is under way to end, and then for the test's own. */
const TEST_TIMEOUT_MS = 35 * SECOND;

export async function pickWebhook(operator: Operator, given: string | undefined): Promise<string> {
  // What names a webhook is sent to the plane and may be recorded.
  if (given?.includes("/"))
    throw new Refusal("invalid_input", "Name the webhook by its id, name or host, and not by its URL.");
  return givenOrPicked(
    given,
    "webhook",
    async () => (await operator.api()).call("GET /v1/webhooks"),
    (webhook) => [webhook.name, receiverOf(webhook)].filter(Boolean).join("  "),
  );
}

/** Sends a test by the way that every message takes, and waits to hear how it went. */
export async function testWebhook(
  operator: Operator,
  webhook: string,
): Promise<WebhookAttempt & { id: string }> {
  const api = await operator.api();
  const { id, message } = await api.call("POST /v1/webhooks/{webhook}/test", { params: { webhook } });
  for (const deadline = Date.now() + TEST_TIMEOUT_MS; Date.now() < deadline; await sleep(150)) {
    const { last_test } = await api.call("GET /v1/webhooks/{webhook}", { params: { webhook: id } });
    if (last_test?.message !== message) continue;
    if (last_test.error !== null) throw new Refusal("upstream_failed", last_test.error);
    return { id, ...last_test };
  }
  throw new Refusal(
    "upstream_timeout",
    "The test is still in the outbox. Check that a gateway is running, and see `outturn webhooks show`.",
  );
}

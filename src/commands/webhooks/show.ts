import { pickWebhook, WEBHOOK_HINT } from "../../lib/cli/features/webhooks.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { receiverOf } from "../../lib/protocol/kinds/webhooks.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class WebhooksShow extends OutturnCommand<typeof WebhooksShow> {
  static override summary = "Show a webhook, and why its last message failed";
  static override examples = ["outturn webhooks show oncall"];
  static override args = { webhook: optionalArg(WEBHOOK_HINT) };

  protected async perform() {
    const params = { webhook: await pickWebhook(this.operator, this.args.webhook) };
    const webhook = await this.call("GET /v1/webhooks/{webhook}", { params });
    const { last_attempt: last, delivered_at } = webhook;
    const text = details({
      Id: webhook.id,
      Name: webhook.name ?? undefined,
      URL: `${webhook.http ? "http" : "https"}://${receiverOf(webhook)}/… (the path is sealed)`,
      Internal: webhook.internal ? "yes" : undefined,
      Format: webhook.format,
      Events: [...webhook.events, ...(webhook.plane_events ? ["also of the plane itself"] : [])],
      State: webhook.state,
      Waiting: webhook.waiting,
      Delivered: delivered_at ? relativeTime(delivered_at) : "nothing yet",
      Failed: last?.error ? `${relativeTime(last.at)}: ${last.error}` : undefined,
      Added: `${relativeTime(webhook.created_at)} by ${webhook.created_by}`,
    });
    return { json: webhook, text };
  }
}

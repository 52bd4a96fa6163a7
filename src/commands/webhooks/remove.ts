import { pickWebhook, WEBHOOK_HINT } from "../../lib/cli/features/webhooks.ts";
import { optionalArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { webhookRemove } from "../../lib/protocol/kinds/webhooks.ts";

export default class WebhooksRemove extends ChangeCommand<typeof WebhooksRemove> {
  static override summary = "Remove a webhook";
  static override description = "It is signed, so that a stolen token cannot silence an alarm.";
  static override examples = ["outturn webhooks remove oncall"];
  static override args = { webhook: optionalArg(WEBHOOK_HINT) };

  protected async perform() {
    return this.change(webhookRemove, { webhook: await pickWebhook(this.operator, this.args.webhook) });
  }
}

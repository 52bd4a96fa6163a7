import { pickWebhook, testWebhook, WEBHOOK_HINT } from "../../lib/cli/features/webhooks.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class WebhooksTest extends OutturnCommand<typeof WebhooksTest> {
  static override summary = "Send a webhook a test message, and say how it went";
  static override examples = ["outturn webhooks test oncall"];
  static override args = { webhook: optionalArg(WEBHOOK_HINT) };

  protected async perform() {
    const attempt = await testWebhook(this.operator, await pickWebhook(this.operator, this.args.webhook));
    return {
      json: attempt,
      text: done(`The receiver took the test message, with status ${attempt.status}.`),
    };
  }
}

import { Flags } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { readSecret } from "../../lib/cli/features/credentials/read-secret.ts";
import { sealTarget } from "../../lib/cli/features/credentials/seal-target.ts";
import { listFlag, optionalArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { isSlackUrl, parseWebhookUrl, sealWebhook } from "../../lib/client/webhook-seal.ts";
import { DEFAULT_WEBHOOK_EVENTS, WEBHOOK_FORMATS, webhookAdd } from "../../lib/protocol/kinds/webhooks.ts";
import { WEBHOOK_EVENTS } from "../../lib/protocol/model/audit-events.ts";

export default class WebhooksAdd extends ChangeCommand<typeof WebhooksAdd> {
  static override summary = "Have a URL told of freezes, revocations and waiting approvals";
  static override description =
    "The URL's path and the signing secret are sealed to the gateway on this machine. A chat's URL is itself " +
    "a secret: leave it out, and give it at the hidden prompt, on standard input or with --from-file.";
  static override examples = [
    "outturn webhooks add https://pager.example.com/outturn --event freezes",
    "outturn webhooks add --name oncall --format slack",
  ];
  static override args = { url: optionalArg("Where to post, if that is no secret") };
  static override flags = {
    name: Flags.string({ description: "A name for it", helpValue: "NAME" }),
    event: listFlag(
      `Any of ${WEBHOOK_EVENTS.join(", ")}; by default ${DEFAULT_WEBHOOK_EVENTS.join(", ")}`,
      "EVENT",
    ),
    format: Flags.option({
      description: "By default slack for hooks.slack.com, and otherwise standard",
      options: WEBHOOK_FORMATS,
    })(),
    "from-file": Flags.string({ description: "Read the URL from this file", helpValue: "FILE" }),
    "plane-events": Flags.boolean({
      description: "Also what concerns the plane itself, which takes plane:admin",
    }),
    internal: Flags.boolean({ description: "Allow a private address, which takes plane:admin" }),
    http: Flags.boolean({ description: "Use plain HTTP to an internal host" }),
  };

  protected async perform() {
    const { name, event, format, internal, http, "plane-events": plane_events } = this.flags;
    const given = this.args.url === undefined ? undefined : parseWebhookUrl(this.args.url);
    if (given && this.flags["from-file"] !== undefined)
      throw new Refusal("invalid_input", "Give the URL or --from-file, not both.");
    if (given && isSlackUrl(given)) {
      throw new Refusal(
        "invalid_input",
        "A Slack URL is a secret, so it is never an argument. Leave it out and type it at the hidden prompt, " +
          "pipe it in, or use --from-file. Clear it from your shell's history too.",
      );
    }
    const { pin, workspaces } = await sealTarget(this.operator, {});
    const url = given ?? parseWebhookUrl(await readSecret("the webhook, its whole URL", this.flags));
    const plan = { format, internal, http, plane_events, events: event.length > 0 ? event : undefined };
    const { request, secret } = await sealWebhook(pin, String(workspaces[0]), url, plan);
    const outcome = await this.change(webhookAdd, { ...request, name });
    if (Object.hasOwn(this.flags, "dry-run")) return outcome;
    const shown = ["The receiver checks signatures with this secret, which is shown once:", "", secret];
    return {
      ...outcome,
      json: { ...(outcome.json as object), secret },
      text: [...(outcome.text ?? []), ...(request.format === "standard" ? shown : [])],
    };
  }
}

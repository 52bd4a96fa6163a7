import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { receiverOf } from "../../lib/protocol/kinds/webhooks.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class WebhooksList extends ListCommand<typeof WebhooksList> {
  static override summary = "List webhooks, and whether their receivers answer";
  static override examples = ["outturn webhooks list"];

  protected perform() {
    return this.list(
      (query) => this.call("GET /v1/webhooks", { query }),
      "There are no webhooks. Add one with `outturn webhooks add`.",
      {
        id: (webhook) => shortId(webhook.id),
        name: (webhook) => webhook.name,
        host: receiverOf,
        format: (webhook) => webhook.format,
        events: (webhook) => webhook.events,
        state: (webhook) => webhook.state,
        waiting: (webhook) => webhook.waiting,
      },
    );
  }
}

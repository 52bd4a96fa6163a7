import { Flags } from "@oclif/core";
import { itemStatus } from "../../lib/cli/features/inbox.ts";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { shortId } from "../../lib/protocol/model/names.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class InboxList extends ListCommand<typeof InboxList> {
  static override summary = "List the action items that agents have raised";
  static override examples = ["outturn inbox", "outturn inbox list --state any"];
  static override flags = {
    state: Flags.option({
      description: "Which to show",
      options: ["waiting", "opened", "dismissed", "any"] as const,
      default: "waiting" as const,
    })(),
  };

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/action-items", { query: { ...paging, state: this.flags.state } }),
      "There are no such action items. `outturn status` shows what waits for your signature.",
      {
        id: ({ id }) => shortId(id),
        raised: ({ raised_at }) => relativeTime(raised_at),
        agent: ({ agent }) => agent,
        state: itemStatus,
        "it says": ({ title }) => title,
      },
    );
  }
}

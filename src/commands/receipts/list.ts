import { OWNER_FILTER_FLAGS } from "../../lib/cli/features/delegation.ts";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { shortId } from "../../lib/protocol/model/names.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class ReceiptsList extends ListCommand<typeof ReceiptsList> {
  static override summary = "List what agents have signed that they did";
  static override examples = ["outturn receipts list", "outturn receipts list --agent billing --json"];
  static override flags = { ...OWNER_FILTER_FLAGS };

  protected perform() {
    const { agent, person } = this.flags;
    return this.list(
      (paging) => this.call("GET /v1/receipts", { query: { ...paging, agent, person } }),
      "There are no receipts.",
      {
        id: (receipt) => shortId(receipt.id),
        when: (receipt) => relativeTime(receipt.at),
        agent: (receipt) => receipt.agent,
        for: (receipt) => receipt.person,
        at: (receipt) => receipt.resource,
        "agent says": ({ statement: { action } }) => (typeof action === "string" ? action : undefined),
      },
    );
  }
}

import { Flags } from "@oclif/core";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { shortId } from "../../lib/protocol/model/names.ts";
import { describeOrigin } from "../../lib/terminal/card.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class ProposalsList extends ListCommand<typeof ProposalsList> {
  static override summary = "List proposals, newest first";
  static override examples = ["outturn proposals list", "outturn proposals list --state any"];
  static override flags = {
    state: Flags.option({
      description: "Only those in this state",
      options: ["pending", "confirmed", "rejected", "expired", "any"] as const,
      default: "pending",
    })(),
  };

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/proposals", { query: { ...paging, state: this.flags.state } }),
      "There are no such proposals.",
      {
        id: (proposal) => shortId(proposal.id),
        change: (proposal) => (proposal.loosens ? `${proposal.title} (LOOSENS)` : proposal.title),
        from: (proposal) => describeOrigin(proposal.origin),
        state: (proposal) =>
          proposal.state === "pending" ? `expires ${relativeTime(proposal.expires_at)}` : proposal.state,
      },
    );
  }
}

import { Flags } from "@oclif/core";
import { grantColumns, OWNER_FILTER_FLAGS } from "../../lib/cli/features/delegation.ts";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class GrantsReview extends ListCommand<typeof GrantsReview> {
  static override summary = "List grants that are unused or about to expire";
  static override examples = ["outturn grants review", "outturn grants review --unused 7d --expiring 1d"];
  static override flags = {
    ...OWNER_FILTER_FLAGS,
    unused: Flags.string({ description: "Not used for this long", helpValue: "DURATION", default: "30d" }),
    expiring: Flags.string({
      description: "Expiring within this long",
      helpValue: "DURATION",
      default: "7d",
    }),
  };

  protected perform() {
    const { agent, person, unused, expiring } = this.flags;
    return this.list(
      (paging) =>
        this.call("GET /v1/grants/review", { query: { ...paging, agent, person, unused, expiring } }),
      "No grant needs a review.",
      { ...grantColumns, why: (grant) => grant.reasons },
    );
  }
}

import { Flags } from "@oclif/core";
import { grantColumns, OWNER_FILTER_FLAGS } from "../../lib/cli/features/delegation.ts";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class GrantsList extends ListCommand<typeof GrantsList> {
  static override summary = "List grants";
  static override examples = ["outturn grants list", "outturn grants list --agent billing --state any"];
  static override flags = {
    ...OWNER_FILTER_FLAGS,
    state: Flags.option({
      description: "Only grants in this state",
      options: ["active", "expired", "revoked", "any"] as const,
      default: "active",
    })(),
  };

  protected perform() {
    const { agent, person, state } = this.flags;
    return this.list(
      (paging) => this.call("GET /v1/grants", { query: { ...paging, agent, person, state } }),
      "There are no such grants. Make one with `outturn grants create`.",
      { ...grantColumns, purpose: (grant) => grant.purpose },
    );
  }
}

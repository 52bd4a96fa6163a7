import { Flags } from "@oclif/core";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { describeScope, shortId } from "../../lib/protocol/model/names.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class FreezesList extends ListCommand<typeof FreezesList> {
  static override summary = "List freezes, newest first";
  static override examples = ["outturn freezes list", "outturn freezes list --state active"];
  static override flags = {
    state: Flags.option({
      description: "Only those in this state",
      options: ["active", "lifted", "any"] as const,
      default: "any",
    })(),
  };

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/freezes", { query: { ...paging, state: this.flags.state } }),
      "There are no such freezes.",
      {
        id: (freeze) => shortId(freeze.id),
        covers: describeScope,
        state: (freeze) =>
          freeze.state === "active"
            ? `active, ${freeze.votes.length}/${freeze.required_quorum} votes`
            : freeze.state,
        set: (freeze) => relativeTime(freeze.created_at),
        reason: (freeze) => freeze.reasons.at(-1)?.reason,
      },
    );
  }
}

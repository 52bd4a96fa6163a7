import { optionalArg } from "../../../lib/cli/framework/command.ts";
import { ListCommand } from "../../../lib/cli/framework/list-command.ts";
import { shortId } from "../../../lib/protocol/model/names.ts";
import { relativeTime } from "../../../lib/terminal/layout.ts";

export default class AgentsKeysList extends ListCommand<typeof AgentsKeysList> {
  static override summary = "List agent keys";
  static override examples = ["outturn agents keys list", "outturn agents keys list mail"];
  static override args = { name: optionalArg("Only the keys of this agent") };

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/agent-keys", { query: { ...paging, agent: this.args.name } }),
      "There are no agent keys.",
      {
        id: (key) => shortId(key.id),
        agent: (key) => key.agent,
        state: (key) => key.state,
        "runs for": (key) => (key.trigger ? "nobody" : key.created_by),
        expires: (key) => relativeTime(key.expires_at),
      },
    );
  }
}

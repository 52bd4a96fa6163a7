import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class AgentsList extends ListCommand<typeof AgentsList> {
  static override summary = "List agents";
  static override examples = ["outturn agents list"];

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/agents", { query: paging }),
      "There are no agents. Add one with `outturn agents add`.",
      {
        name: (agent) => agent.name,
        state: (agent) => agent.state,
        scopes: (agent) => agent.scopes,
        added: (agent) => relativeTime(agent.created_at),
      },
    );
  }
}

import { requiredArg } from "../../../lib/cli/framework/command.ts";
import { ListCommand } from "../../../lib/cli/framework/list-command.ts";
import { relativeTime } from "../../../lib/terminal/layout.ts";

export default class AgentsClientKeysList extends ListCommand<typeof AgentsClientKeysList> {
  static override summary = "List an agent's client keys";
  static override examples = ["outturn agents client-keys list billing"];
  static override args = { name: requiredArg("The agent") };

  protected perform() {
    return this.list(
      (query) => this.call("GET /v1/agents/{name}/client-keys", { params: this.args, query }),
      "It has no client keys. Add one with `outturn agents client-keys add`.",
      {
        id: (key) => key.id,
        type: (key) => key.type,
        state: (key) => key.state,
        added: (key) => relativeTime(key.created_at),
      },
    );
  }
}

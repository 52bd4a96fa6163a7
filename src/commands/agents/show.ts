import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class AgentsShow extends OutturnCommand<typeof AgentsShow> {
  static override summary = "Show an agent";
  static override examples = ["outturn agents show mail"];
  static override args = { name: requiredArg("The agent") };

  protected async perform() {
    const agent = await this.call("GET /v1/agents/{name}", { params: this.args });
    return {
      json: agent,
      text: details({
        Name: agent.name,
        Id: agent.id,
        State: agent.state,
        Scopes: agent.scopes,
        Added: relativeTime(agent.created_at),
      }),
    };
  }
}

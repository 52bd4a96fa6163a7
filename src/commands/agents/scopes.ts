import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { agentScopes } from "../../lib/protocol/kinds/delegation.ts";

export default class AgentsScopes extends ChangeCommand<typeof AgentsScopes> {
  static override summary = "Change an agent's ceiling: the most that a person can grant it";
  static override examples = ["outturn agents scopes billing --add billing:write --remove billing:export"];
  static override args = { name: requiredArg("The agent") };
  static override flags = {
    add: listFlag("A scope to add", "SCOPE"),
    remove: listFlag("A scope to take away", "SCOPE"),
  };

  protected perform() {
    return this.change(agentScopes, { name: this.args.name, add: this.flags.add, remove: this.flags.remove });
  }
}

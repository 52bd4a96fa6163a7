import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { agentRetire } from "../../lib/protocol/kinds/agents.ts";

export default class AgentsRetire extends ChangeCommand<typeof AgentsRetire> {
  static override summary = "Retire an agent permanently";
  static override examples = ["outturn agents retire mail"];
  static override args = { name: requiredArg("The agent") };

  protected perform() {
    return this.change(agentRetire, this.args);
  }
}

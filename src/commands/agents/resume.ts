import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { agentResume } from "../../lib/protocol/kinds/agents.ts";

export default class AgentsResume extends ChangeCommand<typeof AgentsResume> {
  static override summary = "Let a suspended agent work again";
  static override examples = ["outturn agents resume mail"];
  static override args = { name: requiredArg("The agent") };

  protected perform() {
    return this.change(agentResume, this.args);
  }
}

import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class AgentsReject extends OutturnCommand<typeof AgentsReject> {
  static override summary = "Turn down an agent that registered itself";
  static override examples = ["outturn agents reject reports-7c41e9a2"];
  static override args = { name: requiredArg("The pending agent's name or client id") };

  protected async perform() {
    const agent = await this.call("POST /v1/agents/{name}/reject", { params: this.args });
    return { json: agent, text: done(`Agent ${agent.name} is ${agent.state}.`) };
  }
}

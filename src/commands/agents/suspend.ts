import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class AgentsSuspend extends OutturnCommand<typeof AgentsSuspend> {
  static override summary = "Stop an agent until someone resumes it";
  static override description =
    "It never prompts. One admin can resume the agent; to stop it until a quorum agrees, use `outturn freeze --agent`.";
  static override examples = ["outturn agents suspend mail"];
  static override args = { name: requiredArg("The agent") };

  protected async perform() {
    const agent = await this.call("POST /v1/agents/{name}/suspend", { params: this.args });
    return {
      json: agent,
      text: done(`Agent ${agent.name} is ${agent.state}. \`outturn agents resume\` starts it again.`),
    };
  }
}

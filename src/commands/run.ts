import { nameFlag } from "../lib/cli/features/enforce-flags.ts";
import { listFlag, OutturnCommand } from "../lib/cli/framework/command.ts";
import { findAgentKey, gatewayClient, noAgentKey } from "../lib/client/agent-keys.ts";
import { reraiseSignal } from "../lib/enforce/run/child.ts";
import { runAsAgent } from "../lib/enforce/run/run.ts";

export default class Run extends OutturnCommand<typeof Run> {
  static override summary = "Run a command as an agent, with its HTTP calls going through the gateway";
  static override description =
    "The command needs no change. It reaches the hosts that the agent has rules for, with their credentials " +
    "added, and no others. Its signals and exit status pass through.";
  static override usage = "run --agent NAME [--placeholder VAR] [--direct HOST] -- COMMAND...";
  static override examples = [
    "outturn run --agent coder -- curl https://api.github.com/user",
    "outturn run --agent coder --placeholder GH_TOKEN -- gh api user",
    "outturn run --agent coder --direct localhost -- python agent.py",
  ];
  static override strict = false;
  static override flags = {
    agent: nameFlag("The agent to run it as"),
    placeholder: listFlag("A variable to put the turn token in, for a tool that insists on a key", "VAR"),
    direct: listFlag("A host, with its subdomains, to reach unchecked and with no credential", "HOST"),
  };

  protected override showsProgress = () => false;

  protected async perform() {
    const { agent, placeholder: placeholders, direct } = this.flags;
    const { profile, workspace } = this.operator;
    const key = findAgentKey(profile, workspace, agent);
    if (!key) throw noAgentKey(agent);
    const request = { agent, placeholders, direct, command: this.words };
    const ending = await runAsAgent(gatewayClient(profile, key), request);
    reraiseSignal(ending);
    return { exit: ending.status };
  }
}

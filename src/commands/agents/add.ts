import { Flags } from "@oclif/core";
import { readClientKeyFile } from "../../lib/cli/features/delegation.ts";
import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { agentAdd } from "../../lib/protocol/kinds/agents.ts";

export default class AgentsAdd extends ChangeCommand<typeof AgentsAdd> {
  static override summary = "Add an agent, and save its key in this home";
  static override examples = [
    "outturn agents add mail",
    "outturn agents add billing --scope billing:read --client-key agent.pub",
  ];
  static override args = { name: requiredArg("Its name") };
  static override flags = {
    scope: listFlag("A scope in its ceiling: the most that a person can grant it", "SCOPE"),
    "client-key": Flags.string({
      description: "The public JWK or PEM that its orchestrator exchanges tokens with",
      helpValue: "FILE",
    }),
  };

  protected async perform() {
    const { scope: scopes, "client-key": file } = this.flags;
    const key = file !== undefined && { client_key: await readClientKeyFile(file) };
    return this.change(agentAdd, { name: this.args.name, scopes, ...key });
  }
}

import { Flags } from "@oclif/core";
import { requiredArg } from "../../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../../lib/cli/signing/change-command.ts";
import { keepAgentKey } from "../../../lib/cli/signing/results.ts";
import { agentKeyCreate } from "../../../lib/protocol/kinds/agents.ts";
import { TOKEN_TTL } from "../../../lib/protocol/kinds/tokens.ts";

export default class AgentsKeysCreate extends ChangeCommand<typeof AgentsKeysCreate> {
  static override summary = "Create a key that runs one agent";
  static override examples = [
    "outturn agents keys create mail --save",
    "outturn agents keys create mail --trigger --ttl 30d",
  ];
  static override args = { name: requiredArg("The agent") };
  static override flags = {
    trigger: Flags.boolean({ description: "Run the agent for nobody, as a schedule or a webhook does" }),
    ttl: Flags.string({ description: "How long it lasts", helpValue: "DURATION", default: TOKEN_TTL }),
    save: Flags.boolean({
      description: "Keep it in this home instead of showing it",
      exclusive: ["propose"],
    }),
  };

  protected async perform() {
    const { trigger, ttl, save } = this.flags;
    const outcome = await this.change(agentKeyCreate, { name: this.args.name, trigger, ttl });
    return save ? keepAgentKey(this.operator, outcome) : outcome;
  }
}

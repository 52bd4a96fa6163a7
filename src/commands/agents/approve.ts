import { Flags } from "@oclif/core";
import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { REVIEW_FLAGS, requireHashInScript } from "../../lib/cli/signing/sign-subject.ts";
import { agentApprove } from "../../lib/protocol/kinds/delegation.ts";

export default class AgentsApprove extends ChangeCommand<typeof AgentsApprove> {
  static override summary = "Let in an agent that registered itself";
  static override description =
    "It gets the scopes that you give here, whatever it asked for. A script gets the hash from --dry-run.";
  static override examples = [
    "outturn agents approve reports-7c41e9a2 --scope billing:read",
    "outturn agents approve reports-7c41e9a2 --name monthly-reports --dry-run",
  ];
  static override args = { agent: requiredArg("The pending agent's name or client id") };
  static override flags = {
    ...REVIEW_FLAGS,
    scope: listFlag("A scope in its ceiling: the most that a person can grant it", "SCOPE"),
    name: Flags.string({
      description: "Its name from now on; by default the one it asked for",
      helpValue: "NAME",
    }),
  };

  protected perform() {
    const { name, scope: scopes } = this.flags;
    requireHashInScript(this.flags);
    return this.change(agentApprove, { agent: this.args.agent, scopes, ...(name !== undefined && { name }) });
  }
}

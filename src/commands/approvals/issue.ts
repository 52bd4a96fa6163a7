import { Flags } from "@oclif/core";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { approvalIssue } from "../../lib/protocol/kinds/approvals.ts";

export default class ApprovalsIssue extends ChangeCommand<typeof ApprovalsIssue> {
  static override summary = "Make a token that approves one act on one target, for an unattended run";
  static override description =
    "The agent sends it as Outturn-Confirmation. Its first use spends it, and the call's other fields are open.";
  static override examples = ["outturn approvals issue charge cus_42 --agent billing"];
  static override args = {
    action: requiredArg("The act, as a gate's `requires` names it"),
    target: requiredArg("The value of the operation's `target` field"),
  };
  static override flags = {
    agent: Flags.string({ description: "The agent that may use it", required: true, helpValue: "NAME" }),
    skill: Flags.string({ description: "The skill, if several have that act", helpValue: "NAME" }),
  };

  protected perform() {
    const { agent, skill } = this.flags;
    return this.change(approvalIssue, { ...this.args, agent, ...(skill && { skill }) });
  }
}

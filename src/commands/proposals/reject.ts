import { Flags } from "@oclif/core";
import { pickProposal } from "../../lib/cli/features/choices.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class ProposalsReject extends OutturnCommand<typeof ProposalsReject> {
  static override summary = "Reject a proposal";
  static override examples = [`outturn proposals reject 7c41e9a2 --reason "not this week"`];
  static override args = { id: optionalArg("The proposal; left out, pick it from a list") };
  static override flags = {
    reason: Flags.string({ description: "The reason, for the audit log", helpValue: "TEXT" }),
  };

  protected async perform() {
    const id = await pickProposal(this.operator, this.args.id);
    const proposal = await this.call("POST /v1/proposals/{id}/reject", {
      params: { id },
      body: { reason: this.flags.reason },
    });
    return { json: proposal, text: done(`Rejected: ${proposal.title}`) };
  }
}

import { Flags } from "@oclif/core";
import { pickRequest } from "../../lib/cli/features/approvals.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class ApprovalsDeny extends OutturnCommand<typeof ApprovalsDeny> {
  static override summary = "Deny a request, or revoke an approval that is not used up";
  static override examples = [`outturn approvals deny 7c41e9a2 --reason "wrong customer"`];
  static override args = { id: optionalArg("The request; left out, pick it from a list") };
  static override flags = {
    reason: Flags.string({ description: "Why, which the agent is told", helpValue: "TEXT" }),
  };

  protected async perform() {
    const params = { id: await pickRequest(this.operator, this.args.id) };
    const denied = await this.call("POST /v1/approvals/{id}/deny", {
      params,
      body: { reason: this.flags.reason },
    });
    return { json: denied, text: done(`Denied: ${denied.title}`) };
  }
}

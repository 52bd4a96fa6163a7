import {
  EXTEND_FLAGS,
  extensionOf,
  pickRequest,
  recognizeRequest,
} from "../../lib/cli/features/approvals.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { REVIEW_FLAGS, reviewAndSign } from "../../lib/cli/signing/sign-subject.ts";
import { isHostRequest } from "../../lib/protocol/kinds/egress.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class ApprovalsApprove extends OutturnCommand<typeof ApprovalsApprove> {
  static override summary = "Read a request's card, and sign to approve it";
  static override description =
    "The approval covers one identical call. The agent then repeats the call. Approving a request for a host adds an egress rule.";
  static override examples = [
    "outturn approvals approve 7c41e9a2",
    "outturn approvals approve 7c41e9a2 --extend --times 5",
    `outturn approvals approve 7c41e9a2 --hash "$HASH" --passphrase-file pass.txt`,
  ];
  static override args = { id: optionalArg("The request; left out, pick it from a list") };
  static override flags = { ...EXTEND_FLAGS, ...REVIEW_FLAGS };

  protected async perform() {
    const id = await pickRequest(this.operator, this.args.id);
    const extend = await extensionOf(this.operator, id, this.flags);
    const request = await this.call("GET /v1/approvals/{id}", {
      params: { id },
      query: { to_sign: true, extend },
    });
    recognizeRequest(request, extend);
    const decision = await reviewAndSign(this.operator, { ...request, state: "pending" }, this.flags);
    const body = { ...decision, extend };
    const reply = await this.call("POST /v1/approvals/{id}/approve", { params: { id: request.id }, body });
    return {
      json: reply,
      text: done(
        `Approved: ${reply.title}`,
        isHostRequest(reply)
          ? `Agent ${reply.origin.agent} has a rule for it until \`outturn egress remove\` takes that away.`
          : `Unless agent ${reply.origin.agent} uses it, it expires ${relativeTime(reply.expires_at)}.`,
      ),
    };
  }
}

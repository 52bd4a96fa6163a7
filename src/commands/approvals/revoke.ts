import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class ApprovalsRevoke extends OutturnCommand<typeof ApprovalsRevoke> {
  static override summary = "Revoke a headless token";
  static override examples = ["outturn approvals revoke 7c41e9a2"];
  static override args = { id: requiredArg("The id that `approvals issue` gave") };

  protected async perform() {
    const token = await this.call("POST /v1/approvals/{id}/revoke", { params: this.args });
    return {
      json: token,
      text: done(
        token.changed ? "The token is revoked." : "The token was already spent, revoked or expired.",
      ),
    };
  }
}

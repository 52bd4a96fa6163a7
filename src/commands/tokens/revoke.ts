import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class TokensRevoke extends OutturnCommand<typeof TokensRevoke> {
  static override summary = "Revoke a service token";
  static override examples = ["outturn tokens revoke ci"];
  static override args = { name: requiredArg("The token's name") };

  protected async perform() {
    const token = await this.call("POST /v1/tokens/{name}/revoke", { params: this.args });
    return { json: token, text: done(`Service token ${token.name} is revoked.`) };
  }
}

import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class CredentialsRevoke extends OutturnCommand<typeof CredentialsRevoke> {
  static override summary = "Revoke a credential, and wipe its seal";
  static override examples = ["outturn credentials revoke github"];
  static override args = { name: requiredArg("The credential") };

  protected async perform() {
    const credential = await this.call("POST /v1/credentials/{name}/revoke", { params: this.args });
    return {
      json: credential,
      text: done(
        `Credential ${credential.name} is revoked. If the secret may have leaked, revoke it where it was issued too.`,
      ),
    };
  }
}

import { plural } from "../../../lib/base/text.ts";
import { OutturnCommand, optionalArg, requiredArg } from "../../../lib/cli/framework/command.ts";
import { done } from "../../../lib/cli/framework/outcome.ts";

export default class AgentsClientKeysRevoke extends OutturnCommand<typeof AgentsClientKeysRevoke> {
  static override summary = "Revoke a client key, and the tokens that it was used to get";
  static override examples = ["outturn agents client-keys revoke billing 7c41e9a2"];
  static override args = {
    name: requiredArg("The agent"),
    thumbprint: optionalArg("The key's id or thumbprint; left out, all of the agent's"),
  };

  protected async perform() {
    const { name, thumbprint } = this.args;
    const reply = await this.call("POST /v1/agents/{name}/client-keys/revoke", {
      params: { name },
      body: { thumbprint },
    });
    return { json: reply, text: done(`Revoked ${plural(reply.revoked.length, "client key")}.`) };
  }
}

import { plural } from "../../../lib/base/text.ts";
import { OutturnCommand, requiredArg } from "../../../lib/cli/framework/command.ts";
import { done } from "../../../lib/cli/framework/outcome.ts";

export default class AgentsKeysRevoke extends OutturnCommand<typeof AgentsKeysRevoke> {
  static override summary = "Revoke one agent key, or every key of an agent";
  static override examples = ["outturn agents keys revoke 7c41e9a2", "outturn agents keys revoke mail"];
  static override args = { id: requiredArg("A key's id, or an agent's name") };

  protected async perform() {
    const reply = await this.call("POST /v1/agent-keys/{id}/revoke", { params: this.args });
    return { json: reply, text: done(`Revoked ${plural(reply.revoked.length, "agent key")}.`) };
  }
}

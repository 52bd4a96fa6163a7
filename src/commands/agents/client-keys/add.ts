import { readClientKeyFile } from "../../../lib/cli/features/delegation.ts";
import { requiredArg } from "../../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../../lib/cli/signing/change-command.ts";
import { clientKeyAdd } from "../../../lib/protocol/kinds/delegation.ts";

export default class AgentsClientKeysAdd extends ChangeCommand<typeof AgentsClientKeysAdd> {
  static override summary = "Add a public key that an agent's orchestrator authenticates with";
  static override description =
    "To rotate, add the new key, move the orchestrator to it, and revoke the old one.";
  static override examples = ["outturn agents client-keys add billing next.pub"];
  static override args = { name: requiredArg("The agent"), file: requiredArg("A public JWK or PEM") };

  protected async perform() {
    const { name, file } = this.args;
    return this.change(clientKeyAdd, { name, client_key: await readClientKeyFile(file) });
  }
}

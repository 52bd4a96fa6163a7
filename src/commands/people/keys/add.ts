import { readPublicKey } from "../../../lib/cli/features/keys/key-argument.ts";
import { requiredArg } from "../../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../../lib/cli/signing/change-command.ts";
import { keyAdd } from "../../../lib/protocol/kinds/people.ts";

export default class PeopleKeysAdd extends ChangeCommand<typeof PeopleKeysAdd> {
  static override summary = "Add a key to a person";
  static override description = "It needs that person's own signature, or the quorum's.";
  static override examples = [`outturn people keys add oncall "ssh-ed25519 AAAA..."`];
  static override args = {
    name: requiredArg("The person"),
    key: requiredArg("The public key, or a file that holds it"),
  };

  protected async perform() {
    return this.change(keyAdd, { name: this.args.name, key: await readPublicKey(this.args.key) });
  }
}

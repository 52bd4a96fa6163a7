import { readFingerprint } from "../../../lib/cli/features/keys/key-argument.ts";
import { requiredArg } from "../../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../../lib/cli/signing/change-command.ts";
import { keyRevoke } from "../../../lib/protocol/kinds/people.ts";

export default class PeopleKeysRevoke extends ChangeCommand<typeof PeopleKeysRevoke> {
  static override summary = "Revoke a key of a person";
  static override examples = ["outturn people keys revoke oncall SHA256:FINGERPRINT"];
  static override args = {
    name: requiredArg("The person"),
    key: requiredArg("The key, or its fingerprint from `outturn people show`"),
  };

  protected async perform() {
    return this.change(keyRevoke, {
      name: this.args.name,
      fingerprint: await readFingerprint(this.args.key),
    });
  }
}

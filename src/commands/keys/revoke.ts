import { readFingerprint } from "../../lib/cli/features/keys/key-argument.ts";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { requirePins } from "../../lib/cli/signing/sign-subject.ts";
import { keyRevoke } from "../../lib/protocol/kinds/people.ts";

export default class KeysRevoke extends ChangeCommand<typeof KeysRevoke> {
  static override summary = "Revoke one of your own keys";
  static override description = "Its logins end, and its signatures on what is pending stop counting.";
  static override examples = ["outturn keys revoke SHA256:FINGERPRINT"];
  static override args = { key: requiredArg("The key, or its fingerprint from `outturn keys list`") };

  protected async perform() {
    const name = requirePins(this.operator).person;
    return this.change(keyRevoke, { name, fingerprint: await readFingerprint(this.args.key) });
  }
}

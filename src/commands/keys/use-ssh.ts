import { useSshKey } from "../../lib/cli/features/keys/new-key.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class KeysUseSsh extends OutturnCommand<typeof KeysUseSsh> {
  static override summary = "Sign with an SSH key or a FIDO2 security key";
  static override description =
    "Signing goes through ssh-keygen. Name the private file to be asked for its passphrase or a touch, or the .pub " +
    "file to use ssh-agent. A key that plainly needs no passphrase and no touch is refused.";
  static override examples = [
    "outturn keys use-ssh ~/.ssh/id_ed25519_sk",
    "outturn keys use-ssh ~/.ssh/id_ed25519.pub",
  ];
  static override args = { file: requiredArg("The key's private file, or its public file for ssh-agent") };

  protected async perform() {
    const { publicKey } = await useSshKey(this.operator.home, this.args.file);
    return {
      json: { public_key: publicKey.line, fingerprint: publicKey.fingerprint },
      text: done(
        "You now sign with that key. Send this public key to an admin, who adds you with `outturn people add`:",
        publicKey.line,
      ),
    };
  }
}

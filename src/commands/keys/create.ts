import { createKey } from "../../lib/cli/features/keys/new-key.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { PASSPHRASE_FLAG } from "../../lib/cli/signing/signing-key.ts";

export default class KeysCreate extends OutturnCommand<typeof KeysCreate> {
  static override summary = "Make your signing key";
  static override description = "The private key stays in your home, encrypted under your passphrase.";
  static override examples = ["outturn keys create"];
  static override flags = {
    ...PASSPHRASE_FLAG,
  };

  protected async perform() {
    const { publicKey } = await createKey(this.operator.home, this.flags["passphrase-file"]);
    return {
      json: { public_key: publicKey.line, fingerprint: publicKey.fingerprint },
      text: done(
        "Your key is made. Send this public key to an admin, who adds you with `outturn people add`:",
        publicKey.line,
      ),
    };
  }
}

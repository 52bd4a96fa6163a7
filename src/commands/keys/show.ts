import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { findPublicKey, noKey } from "../../lib/client/key-file.ts";
import { note } from "../../lib/terminal/terminal.ts";

export default class KeysShow extends OutturnCommand<typeof KeysShow> {
  static override summary = "Print your public key";
  static override examples = ["outturn keys show"];

  protected async perform() {
    const key = findPublicKey(this.operator.home);
    if (!key) throw noKey(this.operator.home);
    if (!this.flags.json) note(`Fingerprint ${key.fingerprint}`);
    return { json: { public_key: key.line, fingerprint: key.fingerprint }, text: [key.line] };
  }
}

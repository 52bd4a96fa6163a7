import { ownKeys } from "../../lib/cli/features/keys/own-keys.ts";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { findPublicKey } from "../../lib/client/key-file.ts";
import { parsePublicKey } from "../../lib/crypto/ssh-keys.ts";

export default class KeysList extends ListCommand<typeof KeysList> {
  static override summary = "List the keys that can sign as you";
  static override examples = ["outturn keys list"];

  protected async perform() {
    const here = findPublicKey(this.operator.home)?.fingerprint;
    const items = (await ownKeys(this.operator)).map((key) => ({
      ...key,
      type: parsePublicKey(key.public_key).type,
      in_this_home: key.fingerprint === here,
    }));
    return this.list(async () => ({ items, next: null }), "You have no key.", {
      fingerprint: (key) => key.fingerprint,
      type: (key) => key.type,
      here: (key) => (key.in_this_home ? "yes" : "no"),
    });
  }
}

import { Flags } from "@oclif/core";
import { rotateKey } from "../../lib/cli/features/keys/rotate-key.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { PASSPHRASE_FLAG } from "../../lib/cli/signing/signing-key.ts";

export default class KeysRotate extends OutturnCommand<typeof KeysRotate> {
  static override summary = "Replace your key, on every plane that this home knows";
  static override description =
    "The old key signs for the new one, and the new one revokes the old. A lifter's new key also needs the quorum: " +
    "the exit status is then 6, the old key goes on working, and running this again finishes the job.";
  static override examples = ["outturn keys rotate", "outturn keys rotate --ssh ~/.ssh/id_ed25519_sk"];
  static override flags = {
    ssh: Flags.string({
      description: "Move to this SSH or security key, in place of making one",
      helpValue: "FILE",
    }),
    restart: Flags.boolean({
      description: "Set aside the new key of an unfinished rotation, and start again",
    }),
    ...PASSPHRASE_FLAG,
    "new-passphrase-file": Flags.string({
      description: "Read the new key's passphrase from this file; by default --passphrase-file",
      helpValue: "FILE",
      helpGroup: "SIGNING",
    }),
  };

  protected perform() {
    return rotateKey(this.operator.home, this.flags);
  }
}

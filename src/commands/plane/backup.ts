import { Flags } from "@oclif/core";
import { plural } from "../../lib/base/text.ts";
import { BACKUP_PASSPHRASE_FLAG, backupEncrypter } from "../../lib/cli/features/host/backup-encryption.ts";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { requireNewFile } from "../../lib/files/write-file.ts";
import { backUp } from "../../lib/host/repair/backup.ts";

export default class PlaneBackup extends OutturnCommand<typeof PlaneBackup> {
  static override summary = "Write the plane's state and keys to one encrypted file";
  static override description = "Run it on the gateway's host. The plane can keep running.";
  static override examples = [
    "outturn plane backup --out plane.backup",
    "outturn plane backup --data /var/lib/outturn --out plane.backup --recipient age1...",
  ];
  static override flags = {
    ...DATA_FLAG,
    out: Flags.string({ description: "The new file to write", helpValue: "FILE", required: true }),
    recipient: Flags.string({
      description: "Encrypt to this age public key, in place of a passphrase",
      helpValue: "KEY",
      multiple: true,
      exclusive: ["passphrase-file"],
    }),
    ...BACKUP_PASSPHRASE_FLAG,
  };

  protected async perform() {
    const { data, out, recipient } = this.flags;
    requireNewFile(out);
    const lock = await backupEncrypter(this.flags["passphrase-file"], recipient);
    const backup = await backUp(this.operator.dataFolder(data), out, lock);
    return {
      json: backup,
      text: done(`Wrote ${out}, with ${plural(backup.entries, "entry", "entries")} of the audit log.`),
    };
  }
}

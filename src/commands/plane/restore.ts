import { Flags } from "@oclif/core";
import { BACKUP_PASSPHRASE_FLAG, backupDecrypter } from "../../lib/cli/features/host/backup-encryption.ts";
import {
  configFrom,
  DATABASE_FLAGS,
  databaseFrom,
  SERVING_FLAGS,
} from "../../lib/cli/features/host/instance-flags.ts";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import type { PlaneConfig } from "../../lib/files/plane-config.ts";
import { requireNewFolder } from "../../lib/host/data-folder.ts";
import { restore } from "../../lib/host/repair/restore.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class PlaneRestore extends OutturnCommand<typeof PlaneRestore> {
  static override summary = "Make a plane from a backup. It starts frozen.";
  static override description =
    "It needs a new folder, and overwrites nothing. A backup of either database restores to either. " +
    "Serving flags replace the backup's own settings.";
  static override examples = [
    "outturn plane restore plane.backup",
    "outturn plane restore plane.backup --data /var/lib/outturn --identity age.key --database-file db.url",
  ];
  static override args = { file: requiredArg("The backup") };
  static override flags = {
    ...DATA_FLAG,
    identity: Flags.string({
      description: "The age private key that opens it",
      helpValue: "FILE",
      exclusive: ["passphrase-file"],
    }),
    ...BACKUP_PASSPHRASE_FLAG,
    ...DATABASE_FLAGS,
    local: Flags.boolean({
      description: "Leave out the backup's own settings and serve on loopback, as for a drill",
    }),
    ...SERVING_FLAGS,
  };

  protected async perform() {
    const { flags } = this;
    const [database, folder] = [await databaseFrom(flags), this.operator.dataFolder(flags.data)];
    this.operator.home.rememberDataFolder(folder);
    requireNewFolder(folder);
    const lock = await backupDecrypter(flags["passphrase-file"], flags.identity);
    const adapt = (earlier: PlaneConfig) => configFrom(flags, flags.local ? undefined : earlier);
    const plane = await restore(folder, { file: this.args.file, lock, database, adapt });
    const text = done(
      `Restored the backup of ${plane.made_at} to ${folder}. Start it with \`outturn plane start --data ${folder}\`.`,
      "Everything is frozen, as whatever was revoked or frozen after the backup has come back.",
      `Repeat those, and then lift with \`outturn unfreeze ${shortId(plane.freeze.id)}\`.`,
    );
    return { json: plane, text };
  }
}

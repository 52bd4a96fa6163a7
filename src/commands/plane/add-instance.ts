import { resolve } from "node:path";
import { Flags } from "@oclif/core";
import {
  configFrom,
  DATABASE_FLAGS,
  databaseFrom,
  SERVING_FLAGS,
} from "../../lib/cli/features/host/instance-flags.ts";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { readPlaneConfig } from "../../lib/files/plane-config.ts";
import { addInstance } from "../../lib/host/add-instance.ts";

export default class PlaneAddInstance extends OutturnCommand<typeof PlaneAddInstance> {
  static override summary = "Write the data folder for one more instance of a plane on PostgreSQL";
  static override description =
    "It has this instance's settings, but for the flags given. A folder for the API role holds no seal key.";
  static override examples = ["outturn plane add-instance --data /var/lib/outturn --role api --out api-1"];
  static override flags = {
    ...DATA_FLAG,
    out: Flags.string({ description: "The new folder to write", helpValue: "DIR", required: true }),
    role: Flags.option({
      description: "Its only role; left out, both",
      options: ["api", "gateway"] as const,
    })(),
    ...DATABASE_FLAGS,
    ...SERVING_FLAGS,
  };

  protected async perform() {
    const { flags } = this;
    const [database, folder] = [await databaseFrom(flags), this.operator.dataFolder(flags.data)];
    this.operator.home.rememberDataFolder(folder);
    const config = { ...configFrom(flags, readPlaneConfig(folder)), role: flags.role };
    const instance = await addInstance(folder, resolve(flags.out), config, database);
    const text = done(
      `Wrote ${instance.data}. It holds the plane's ${instance.holds_seal_key ? "keys" : "identity key"} and the database's URL.`,
      "Move it to its host over a private channel, and run `outturn plane install --data DIR` there.",
    );
    return { json: instance, text };
  }
}

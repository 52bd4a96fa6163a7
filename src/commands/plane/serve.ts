import { Flags } from "@oclif/core";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { saveCaFile, TRUST_FLAGS } from "../../lib/cli/features/host/plane-trust.ts";
import { serveUntilStopped } from "../../lib/cli/features/host/serve.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";

export default class PlaneServe extends OutturnCommand<typeof PlaneServe> {
  static override summary = "Run the plane in the foreground";
  static override examples = [
    "outturn plane serve",
    "outturn plane serve --data /var/lib/outturn --role gateway",
  ];
  static override flags = {
    ...DATA_FLAG,
    ...TRUST_FLAGS,
    role: Flags.option({ description: "Serve only this role", options: ["api", "gateway"] as const })(),
  };

  protected override showsProgress = () => false;

  protected perform() {
    const { data, role } = this.flags;
    const folder = this.operator.dataFolder(data);
    saveCaFile(folder, this.flags);
    return serveUntilStopped(folder, { roles: role && [role] });
  }
}

import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { saveCaFile, TRUST_FLAGS } from "../../lib/cli/features/host/plane-trust.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { startPlane, stopPlane } from "../../lib/client/local-plane.ts";

export default class PlaneStart extends OutturnCommand<typeof PlaneStart> {
  static override summary = "Start the plane in the background";
  static override description =
    "A plane that is running is left alone, unless its CA file changes, which restarts it.";
  static override examples = ["outturn plane start"];
  static override flags = {
    ...DATA_FLAG,
    ...TRUST_FLAGS,
  };

  protected async perform() {
    const folder = this.operator.dataFolder(this.flags.data);
    this.operator.home.rememberDataFolder(folder);
    // Whom a plane trusts is read as it starts.
    if (saveCaFile(folder, this.flags)) await stopPlane(folder);
    const status = await startPlane(folder);
    return { json: status, text: done(`The plane is running at ${status.url}.`) };
  }
}

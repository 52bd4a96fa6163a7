import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { stopPlane } from "../../lib/client/local-plane.ts";

export default class PlaneStop extends OutturnCommand<typeof PlaneStop> {
  static override summary = "Stop the plane";
  static override description = "While it is stopped, every enforcement point refuses.";
  static override examples = ["outturn plane stop"];
  static override flags = {
    ...DATA_FLAG,
  };

  protected async perform() {
    const status = await stopPlane(this.operator.dataFolder(this.flags.data));
    return {
      json: status,
      text: done(status.stopped ? "The plane has stopped." : "The plane was not running."),
    };
  }
}

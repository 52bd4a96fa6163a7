import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { planeStatus } from "../../lib/client/local-plane.ts";
import { details } from "../../lib/terminal/table.ts";

export default class PlaneStatus extends OutturnCommand<typeof PlaneStatus> {
  static override summary = "Say whether the plane is running";
  static override examples = ["outturn plane status"];
  static override flags = {
    ...DATA_FLAG,
  };

  protected async perform() {
    const status = await planeStatus(this.operator.dataFolder(this.flags.data));
    const text = details({
      State: status.running
        ? `${status.hung ? "not answering" : "running"}, process ${status.pid}`
        : `stopped; start it with \`outturn plane start${this.flags.data ? ` --data ${status.data}` : ""}\``,
      API: status.url,
      Gateway: status.gateway_url,
      Data: status.data,
    });
    return { json: status, text };
  }
}

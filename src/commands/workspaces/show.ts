import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { WORKSPACE_HEADER } from "../../lib/protocol/api/headers.ts";
import { details } from "../../lib/terminal/table.ts";

export default class WorkspacesShow extends OutturnCommand<typeof WorkspacesShow> {
  static override summary = "Show a workspace's name and id";
  static override examples = ["outturn workspaces show", "outturn workspaces show payments"];
  static override args = { name: optionalArg("The workspace; left out, the one in use") };

  protected async perform() {
    const headers: Record<string, string> =
      this.args.name === undefined
        ? {}
        : { [WORKSPACE_HEADER]: encodeURIComponent(this.args.name.toLowerCase()) };
    const workspace = await this.call("GET /v1/workspace", { headers });
    return { json: workspace, text: details({ Name: workspace.name, Id: workspace.id }) };
  }
}

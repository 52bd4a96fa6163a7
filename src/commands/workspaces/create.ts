import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { workspaceCreate } from "../../lib/protocol/kinds/workspaces.ts";

export default class WorkspacesCreate extends ChangeCommand<typeof WorkspacesCreate> {
  static override summary = "Create a workspace";
  static override examples = ["outturn workspaces create payments"];
  static override args = { name: requiredArg("The workspace") };

  protected perform() {
    return this.change(workspaceCreate, this.args);
  }
}

import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { workspaceRemove } from "../../lib/protocol/kinds/workspaces.ts";

export default class WorkspacesRemove extends ChangeCommand<typeof WorkspacesRemove> {
  static override summary = "Remove a workspace that holds nothing";
  static override examples = ["outturn workspaces remove payments"];
  static override args = { name: requiredArg("The workspace") };

  protected perform() {
    return this.change(workspaceRemove, this.args);
  }
}

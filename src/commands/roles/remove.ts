import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { roleRemove } from "../../lib/protocol/kinds/people.ts";

export default class RolesRemove extends ChangeCommand<typeof RolesRemove> {
  static override summary = "Remove a custom role";
  static override examples = ["outturn roles remove billing"];
  static override args = { name: requiredArg("The role") };

  protected perform() {
    return this.change(roleRemove, this.args);
  }
}

import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { modelRemove } from "../../lib/protocol/kinds/model.ts";

export default class ModelRemove extends ChangeCommand<typeof ModelRemove> {
  static override summary = "Take the admin agent's model away";
  static override description = "To stop it at once with no signature, run `outturn agents suspend admin`.";
  static override examples = ["outturn model remove"];

  protected perform() {
    return this.change(modelRemove, {});
  }
}

import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { settingSet } from "../../lib/protocol/kinds/workspaces.ts";

export default class SettingsSet extends ChangeCommand<typeof SettingsSet> {
  static override summary = "Change a setting";
  static override examples = ["outturn settings set lift_quorum 3", "outturn settings set approval_ttl 5m"];
  static override args = {
    key: requiredArg("A key from `outturn settings list`"),
    value: requiredArg("Its new value"),
  };

  protected perform() {
    return this.change(settingSet, this.args);
  }
}

import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { details } from "../../lib/terminal/table.ts";

export default class SettingsShow extends OutturnCommand<typeof SettingsShow> {
  static override summary = "Show a setting";
  static override examples = ["outturn settings show lift_quorum"];
  static override args = { key: requiredArg("The setting") };

  protected async perform() {
    const setting = await this.call("GET /v1/settings/{key}", { params: this.args });
    return {
      json: setting,
      text: details({
        Key: setting.key,
        Value: setting.value,
        Default: setting.default,
        For: `the ${setting.level}`,
        Meaning: setting.summary,
      }),
    };
  }
}

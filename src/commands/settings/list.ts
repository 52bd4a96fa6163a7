import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class SettingsList extends ListCommand<typeof SettingsList> {
  static override summary = "List settings";
  static override examples = ["outturn settings list"];

  protected perform() {
    return this.list((paging) => this.call("GET /v1/settings", { query: paging }), "There are no settings.", {
      key: (setting) => setting.key,
      value: (setting) => setting.value,
      for: (setting) => setting.level,
      meaning: (setting) => setting.summary,
    });
  }
}

import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class ModelShow extends OutturnCommand<typeof ModelShow> {
  static override summary = "Show which model the admin agent uses in this workspace";
  static override examples = ["outturn model show"];

  protected async perform() {
    const json = await this.call("GET /v1/model");
    const { model } = json;
    if (!model) return { json, text: ["There is none. An owner can set one with `outturn model set`."] };
    return {
      json,
      text: details({
        Server: model.url + (model.internal ? " (internal)" : ""),
        Model: model.model,
        Key: model.credential?.name ?? "none",
        Set: `${relativeTime(model.set_at)}, by ${model.set_by}`,
      }),
    };
  }
}

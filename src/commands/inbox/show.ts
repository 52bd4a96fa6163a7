import { itemText, pickItem } from "../../lib/cli/features/inbox.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";

export default class InboxShow extends OutturnCommand<typeof InboxShow> {
  static override summary = "Show an action item";
  static override examples = ["outturn inbox show 7c41e9a2"];
  static override args = { id: optionalArg("The item; left out, pick it from a list") };

  protected async perform() {
    const params = { id: await pickItem(this.operator, this.args.id) };
    const item = await this.call("GET /v1/action-items/{id}", { params });
    return { json: item, text: itemText(item) };
  }
}

import { pickItem } from "../../lib/cli/features/inbox.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class InboxDismiss extends OutturnCommand<typeof InboxDismiss> {
  static override summary = "Dismiss an action item";
  static override examples = ["outturn inbox dismiss 7c41e9a2"];
  static override args = { id: optionalArg("The item; left out, pick it from a list") };

  protected async perform() {
    const params = { id: await pickItem(this.operator, this.args.id) };
    const item = await this.call("POST /v1/action-items/{id}/dismiss", { params });
    return { json: item, text: done(`Dismissed action item ${shortId(item.id)}.`) };
  }
}

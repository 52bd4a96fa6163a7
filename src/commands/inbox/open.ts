import { askOnce, openConversation } from "../../lib/cli/features/ask/ask.ts";
import { itemText, pickItem } from "../../lib/cli/features/inbox.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { printToStderr, stderrSurface } from "../../lib/terminal/terminal.ts";

export default class InboxOpen extends OutturnCommand<typeof InboxOpen> {
  static override summary = "Take up an action item with the admin agent";
  static override description =
    "What it proposes comes to you as a card. `outturn ask --continue` goes on from there.";
  static override examples = ["outturn inbox open 7c41e9a2"];
  static override args = { id: optionalArg("The item; left out, pick it from a list") };

  protected async perform() {
    const params = { id: await pickItem(this.operator, this.args.id) };
    const opened = await openConversation(this.operator, undefined);
    const item = await this.call("POST /v1/action-items/{id}/open", { params });
    printToStderr([...itemText(item, stderrSurface()), ""]);
    // The item's words reach the model as a tool's result, and never as the person's own.
    const question = `Read action item ${item.id}. Check what it says, and propose what is worth doing, if anything.`;
    return askOnce(this.operator, opened, question, this.flags.json);
  }
}

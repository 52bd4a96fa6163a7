import { pickSession } from "../../lib/cli/features/choices.ts";
import { endSession } from "../../lib/cli/features/sessions.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class SessionsEnd extends OutturnCommand<typeof SessionsEnd> {
  static override summary = "End a session";
  static override examples = ["outturn sessions end 7c41e9a2"];
  static override args = { id: optionalArg("The session; left out, pick it from a list") };

  protected async perform() {
    const session = await endSession(this.operator, await pickSession(this.operator, this.args.id));
    return { json: session, text: done(`Session ${shortId(session.id)} of ${session.agent} has ended.`) };
  }
}

import { pickSession } from "../../lib/cli/features/choices.ts";
import { renewSession, turnOutcome } from "../../lib/cli/features/sessions.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";

export default class SessionsRenew extends OutturnCommand<typeof SessionsRenew> {
  static override summary = "Extend a turn's lease";
  static override description = "Only the login or the agent key that started the session can renew it.";
  static override examples = ["outturn sessions renew 7c41e9a2"];
  static override args = { id: optionalArg("The session; left out, pick it from a list") };

  protected async perform() {
    const id = await pickSession(this.operator, this.args.id);
    return turnOutcome(await renewSession(this.operator, id));
  }
}

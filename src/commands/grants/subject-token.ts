import { pickGrant } from "../../lib/cli/features/delegation.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { inert } from "../../lib/terminal/safe-text.ts";

export default class GrantsSubjectToken extends OutturnCommand<typeof GrantsSubjectToken> {
  static override summary = "Print a token that the grant's agent can exchange";
  static override description =
    "It is of no use without the agent's client key, and ends with the grant or with this login.";
  static override examples = ["outturn grants subject-token 7c41e9a2 > subject-token.txt"];
  static override args = { id: optionalArg("One of your grants; left out, pick it from a list") };

  protected async perform() {
    const id = await pickGrant(this.operator, this.args.id);
    const reply = await this.call("POST /v1/grants/{id}/subject-token", { params: { id } });
    return { json: reply, text: [inert(reply.subject_token)] };
  }
}

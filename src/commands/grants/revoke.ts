import { pickGrant } from "../../lib/cli/features/delegation.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class GrantsRevoke extends OutturnCommand<typeof GrantsRevoke> {
  static override summary = "Revoke a grant, and every token made from it";
  static override examples = ["outturn grants revoke 7c41e9a2"];
  static override args = { id: optionalArg("The grant; left out, pick it from a list") };

  protected async perform() {
    const id = await pickGrant(this.operator, this.args.id);
    const grant = await this.call("POST /v1/grants/{id}/revoke", { params: { id } });
    return { json: grant, text: done(`The grant of ${grant.person} to agent ${grant.agent} is revoked.`) };
  }
}

import { lastUse, pickGrant } from "../../lib/cli/features/delegation.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class GrantsShow extends OutturnCommand<typeof GrantsShow> {
  static override summary = "Show a grant, and which of its scopes can be used now";
  static override examples = ["outturn grants show 7c41e9a2"];
  static override args = { id: optionalArg("The grant; left out, pick it from a list") };

  protected async perform() {
    const id = await pickGrant(this.operator, this.args.id);
    const grant = await this.call("GET /v1/grants/{id}", { params: { id } });
    return {
      json: grant,
      text: details({
        Id: grant.id,
        State: grant.state,
        Agent: grant.agent,
        For: grant.person,
        Purpose: grant.purpose,
        Scopes: grant.scopes,
        "Usable now": grant.usable_scopes,
        Audiences: grant.audiences,
        Made: relativeTime(grant.created_at),
        Expires: relativeTime(grant.expires_at),
        Used: lastUse(grant),
      }),
    };
  }
}

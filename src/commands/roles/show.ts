import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { details } from "../../lib/terminal/table.ts";

export default class RolesShow extends OutturnCommand<typeof RolesShow> {
  static override summary = "Show a role and who holds it";
  static override examples = ["outturn roles show responder"];
  static override args = { name: requiredArg("The role") };

  protected async perform() {
    const role = await this.call("GET /v1/roles/{name}", { params: this.args });
    return {
      json: role,
      text: details({
        Name: role.name,
        Authorities: role.authorities,
        Deny: role.deny,
        "Held by": role.held_by,
      }),
    };
  }
}

import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { personRoles } from "../../lib/protocol/kinds/people.ts";

export default class PeopleRoles extends ChangeCommand<typeof PeopleRoles> {
  static override summary = "Change a person's roles";
  static override examples = ["outturn people roles oncall --add approver --remove viewer"];
  static override args = { name: requiredArg("The person") };
  static override flags = {
    add: listFlag("A role to give", "ROLE"),
    remove: listFlag("A role to take away", "ROLE"),
  };

  protected perform() {
    const { add, remove } = this.flags;
    return this.change(personRoles, { name: this.args.name, add, remove });
  }
}

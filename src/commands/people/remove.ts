import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { personRemove } from "../../lib/protocol/kinds/people.ts";

export default class PeopleRemove extends ChangeCommand<typeof PeopleRemove> {
  static override summary = "Remove a person from the plane";
  static override examples = ["outturn people remove contractor"];
  static override args = { name: requiredArg("The person") };

  protected perform() {
    return this.change(personRemove, this.args);
  }
}

import { plural } from "../../lib/base/text.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class PeopleLogout extends OutturnCommand<typeof PeopleLogout> {
  static override summary = "End every login of a person";
  static override description =
    "They can log in again with their key. To stop that, revoke the key or remove them.";
  static override examples = ["outturn people logout contractor"];
  static override args = { name: requiredArg("The person") };

  protected async perform() {
    const ended = await this.call("POST /v1/people/{name}/logout", { params: this.args });
    return { json: ended, text: done(`Ended ${plural(ended.logins_ended, "login")} of ${ended.name}.`) };
  }
}

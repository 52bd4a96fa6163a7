import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { loginCommand } from "../../lib/cli/signing/results.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { inert } from "../../lib/terminal/safe-text.ts";
import { details } from "../../lib/terminal/table.ts";

export default class PeopleShow extends OutturnCommand<typeof PeopleShow> {
  static override summary = "Show a person's roles, authorities and keys";
  static override examples = ["outturn people show oncall"];
  static override args = { name: requiredArg("The person") };

  protected async perform() {
    const person = await this.call("GET /v1/people/{name}", { params: this.args });
    const login_command = loginCommand(this.operator, person.name);
    const text = details({
      Name: person.name,
      Roles: person.roles,
      Authorities: person.authorities,
      Keys: person.keys.map((key) => key.fingerprint),
      "Last seen": relativeTime(person.last_seen_at),
    });
    return {
      json: { ...person, login_command },
      text: [...text, "", "They log in with:", `  ${inert(login_command)}`],
    };
  }
}

import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class TokensShow extends OutturnCommand<typeof TokensShow> {
  static override summary = "Show a service token's terms";
  static override examples = ["outturn tokens show ci"];
  static override args = { name: requiredArg("The token's name") };

  protected async perform() {
    const token = await this.call("GET /v1/tokens/{name}", { params: this.args });
    const text = details({
      Name: token.name,
      State: token.state,
      Authorities: token.authorities,
      Audiences: token.audiences,
      "May rotate": token.credential_ids,
      Made: `${relativeTime(token.created_at)} by ${token.created_by}`,
      Expires: relativeTime(token.expires_at),
    });
    return { json: token, text };
  }
}

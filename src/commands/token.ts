import { OutturnCommand } from "../lib/cli/framework/command.ts";

export default class Token extends OutturnCommand<typeof Token> {
  static override summary = "Print your login token";
  static override description =
    "The token can read, deny, revoke and freeze. It cannot approve or confirm anything.";
  static override examples = [
    "outturn token",
    `curl -H "Authorization: Bearer $(outturn token)" http://127.0.0.1:7420/v1/status`,
  ];

  protected async perform() {
    const api = await this.operator.api();
    // A token that has lapsed is of no use to whoever asks.
    await api.call("GET /v1/workspaces", { query: { limit: 1 } });
    const { token = "" } = api.connection;
    return { json: { token }, text: [token] };
  }
}

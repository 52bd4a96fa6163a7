import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class TokensList extends ListCommand<typeof TokensList> {
  static override summary = "List service tokens";
  static override examples = ["outturn tokens list"];

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/tokens", { query: paging }),
      "There are no service tokens. Make one with `outturn tokens create`.",
      {
        name: (token) => token.name,
        state: (token) => token.state,
        authorities: (token) => token.authorities,
        by: (token) => token.created_by,
        expires: (token) => relativeTime(token.expires_at),
      },
    );
  }
}

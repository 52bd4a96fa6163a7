import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class CredentialsList extends ListCommand<typeof CredentialsList> {
  static override summary = "List credentials";
  static override examples = ["outturn credentials list"];

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/credentials", { query: paging }),
      "There are no credentials. Seal one with `outturn credentials seal`.",
      {
        name: (credential) => credential.name,
        state: (credential) => credential.state,
        hosts: (credential) => credential.hosts,
        "sent as": (credential) => credential.header ?? credential.kind,
        fingerprint: (credential) => credential.fingerprint.slice(0, 8),
        "last used": ({ last_used_at }) => (last_used_at ? relativeTime(last_used_at) : "never"),
      },
    );
  }
}

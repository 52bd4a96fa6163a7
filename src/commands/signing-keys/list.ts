import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class SigningKeysList extends ListCommand<typeof SigningKeysList> {
  static override summary = "List the keys that sign delegated tokens";
  static override examples = ["outturn signing-keys list"];

  protected perform() {
    return this.list(
      (query) => this.call("GET /v1/signing-keys", { query }),
      "There is none yet. The first is made when it is needed.",
      { kid: (key) => key.id, state: (key) => key.state, made: (key) => relativeTime(key.created_at) },
    );
  }
}

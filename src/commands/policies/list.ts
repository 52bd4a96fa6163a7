import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class PoliciesList extends ListCommand<typeof PoliciesList> {
  static override summary = "List auto-approval policies";
  static override examples = ["outturn policies list"];

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/policies", { query: paging }),
      "There are no policies. `outturn usage` shows where one might help.",
      { name: ({ name }) => name, state: ({ state }) => state, rule: ({ in_words }) => in_words },
    );
  }
}

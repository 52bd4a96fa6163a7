import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class PeopleList extends ListCommand<typeof PeopleList> {
  static override summary = "List people";
  static override examples = ["outturn people list"];

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/people", { query: paging }),
      "Nobody is in this workspace.",
      {
        name: (person) => person.name,
        roles: (person) => person.roles,
        keys: (person) => person.keys.length,
      },
    );
  }
}

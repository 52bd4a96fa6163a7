import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class RolesList extends ListCommand<typeof RolesList> {
  static override summary = "List roles";
  static override examples = ["outturn roles list"];

  protected perform() {
    return this.list((paging) => this.call("GET /v1/roles", { query: paging }), "There are no roles.", {
      name: (role) => role.name,
      kind: (role) => (role.built_in ? "built in" : "custom"),
      authorities: (role) => role.authorities,
      deny: (role) => role.deny,
    });
  }
}

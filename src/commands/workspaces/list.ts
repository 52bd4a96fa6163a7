import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class WorkspacesList extends ListCommand<typeof WorkspacesList> {
  static override summary = "List your workspaces";
  static override examples = ["outturn workspaces list"];

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/workspaces", { query: paging }),
      "You are in no workspace.",
      {
        name: (workspace) => workspace.name,
        id: (workspace) => workspace.id,
      },
    );
  }
}

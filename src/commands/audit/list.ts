import { entryColumns } from "../../lib/cli/features/audit/columns.ts";
import { AUDIT_FILTER_FLAGS, auditFilter } from "../../lib/cli/features/audit/filter.ts";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class AuditList extends ListCommand<typeof AuditList> {
  static override summary = "List audit entries, newest first";
  static override examples = [
    "outturn audit list --agent billing --since 1h",
    "outturn audit list --type freeze",
    "outturn audit list --writes --all --json",
  ];
  static override flags = {
    ...AUDIT_FILTER_FLAGS,
  };

  protected perform() {
    const filter = auditFilter(this.flags);
    return this.list(
      (paging) => this.call("GET /v1/audit", { query: { ...paging, ...filter } }),
      "No entry matches.",
      entryColumns,
    );
  }
}

import { Flags } from "@oclif/core";
import { LIMITS } from "../../lib/base/limits.ts";
import { AUDIT_FILTER_FLAGS, auditFilter } from "../../lib/cli/features/audit/filter.ts";
import { tailAuditLog } from "../../lib/cli/features/audit/tail.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";

const { until: _, ...filters } = AUDIT_FILTER_FLAGS;

export default class AuditTail extends OutturnCommand<typeof AuditTail> {
  static override summary = "Print the newest entries, and follow the audit log";
  static override description = "It outlasts a restart of the plane, and misses no entry. Ctrl-C ends it.";
  static override examples = [
    "outturn audit tail --agent billing",
    "outturn audit tail --writes --since 1h --json",
  ];
  static override flags = {
    ...filters,
    lines: Flags.integer({
      char: "n",
      description: "How many past entries to start with; by default 10, or all since --since",
      min: 0,
      max: LIMITS.pageMax,
      helpValue: "N",
    }),
    after: Flags.integer({
      description: "Start after the entry with this seq",
      min: 0,
      exclusive: ["lines"],
      helpValue: "SEQ",
    }),
  };

  protected override showsProgress = () => false;

  protected async perform() {
    return tailAuditLog(
      await this.operator.api(),
      auditFilter({ ...this.flags, until: undefined }),
      this.flags,
    );
  }
}

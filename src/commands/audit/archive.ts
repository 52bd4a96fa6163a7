import { Flags } from "@oclif/core";
import { plural } from "../../lib/base/text.ts";
import { parseTime } from "../../lib/cli/features/audit/filter.ts";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { archiveAuditLog } from "../../lib/host/repair/archive.ts";
import { withPlane } from "../../lib/host/repair/on-host.ts";

export default class AuditArchive extends OutturnCommand<typeof AuditArchive> {
  static override summary = "Move old entries to a file, and keep the chain checkable";
  static override description =
    "Run it on the plane's host; the plane can keep running. Signed decisions stay on the plane too.";
  static override examples = ["outturn audit archive --before 90d --out audit-2027-q1.jsonl"];
  static override flags = {
    ...DATA_FLAG,
    before: Flags.string({
      description: "Entries older than this long ago (90d), or than this date or time",
      helpValue: "WHEN",
      required: true,
    }),
    out: Flags.string({ description: "The new file to write", helpValue: "FILE", required: true }),
  };

  protected async perform() {
    const { data, out } = this.flags;
    const before = Date.parse(parseTime("before", this.flags.before) ?? "");
    const result = await withPlane(this.operator.dataFolder(data), (plane) =>
      archiveAuditLog(plane, before, out),
    );
    const text = result.out
      ? done(
          `Moved ${plural(result.archived, "entry", "entries")} to ${out}, which is now their only copy.`,
          "Check it anywhere with `outturn audit verify --file`.",
        )
      : done("No entry is that old and still to be archived. Nothing was written.");
    return { json: result, text };
  }
}

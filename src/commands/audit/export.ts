import { Flags } from "@oclif/core";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { checkOutput, isStandardOutput, writeOutput } from "../../lib/files/output.ts";

export default class AuditExport extends OutturnCommand<typeof AuditExport> {
  static override summary = "Write the whole record as JSON Lines";
  static override description =
    "An entry that you may not read keeps its place in the chain, without its body.";
  static override examples = ["outturn audit export --out audit.jsonl"];
  static override flags = {
    out: Flags.string({
      description: "The new file to write; - for standard output",
      helpValue: "FILE",
      default: "-",
    }),
  };

  protected override showsProgress = () => !isStandardOutput(this.flags.out) || !process.stdout.isTTY;

  protected async perform() {
    const { out } = this.flags;
    checkOutput(out);
    const api = await this.operator.api();
    await writeOutput(out, await api.open("GET /v1/audit/export"));
    return isStandardOutput(out)
      ? {}
      : {
          json: { out },
          text: done(`Wrote ${out}. Check it anywhere with \`outturn audit verify --file\`.`),
        };
  }
}

import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { rememberCheckpoint } from "../../lib/client/checkpoints.ts";
import { inert } from "../../lib/terminal/safe-text.ts";

export default class AuditCheckpoint extends OutturnCommand<typeof AuditCheckpoint> {
  static override summary = "Print a signed checkpoint of the end of the audit log";
  static override description =
    "Keep it away from the plane. `audit verify --checkpoint` then notices a record that was shortened or rewritten.";
  static override examples = ["outturn audit checkpoint > checkpoint.txt"];

  protected async perform() {
    const reply = await this.call("GET /v1/audit/checkpoint");
    if (this.operator.pins) await rememberCheckpoint(this.operator.profile, reply.checkpoint);
    return { json: reply, text: [inert(reply.checkpoint)] };
  }
}

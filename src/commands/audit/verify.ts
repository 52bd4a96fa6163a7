import { Flags } from "@oclif/core";
import { verifyAuditLog } from "../../lib/cli/features/audit/verify.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";

export default class AuditVerify extends OutturnCommand<typeof AuditVerify> {
  static override summary = "Check the chain, its checkpoints and every signed decision";
  static override examples = [
    "outturn audit verify",
    "outturn audit verify --file audit.jsonl --plane SHA256:FINGERPRINT",
  ];
  static override flags = {
    file: Flags.string({
      description: "Check this export, with no plane; - for standard input",
      helpValue: "FILE",
    }),
    checkpoint: Flags.string({
      description: "Also check against this file from `audit checkpoint`",
      helpValue: "FILE",
    }),
    "accept-restore": Flags.integer({
      description: "Forget the checkpoints that the restore at this entry lost",
      helpValue: "ENTRY",
      min: 2,
      exclusive: ["file"],
    }),
    plane: Flags.string({
      description: "The plane whose record it must be; by default the pinned one",
      helpValue: "FINGERPRINT",
    }),
  };

  protected override showsProgress = () => this.flags.file !== "-" || !process.stdin.isTTY;

  protected perform() {
    return verifyAuditLog(this.operator, this.flags);
  }
}

import { switchSealKey } from "../../lib/cli/features/credentials/seal-key.ts";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import type { ChangeFlags } from "../../lib/cli/signing/make-change.ts";

export default class SealKeyRotate extends ChangeCommand<typeof SealKeyRotate> {
  static override summary = "Have new secrets sealed to another key";
  static override description =
    "Stored credentials keep working. Everyone who seals must accept the new key.";
  static override examples = ["outturn seal-key rotate HEX"];
  static override args = { key: requiredArg("The public key that `outturn seal-key new` printed") };

  protected perform() {
    return switchSealKey(this.operator, this.args.key, this.flags as ChangeFlags);
  }
}

import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { newRecoveryCode, recoveryKeyOf } from "../../lib/crypto/recovery-code.ts";
import { publicKeyOf } from "../../lib/crypto/ssh-keys.ts";
import { recoveryReplace } from "../../lib/protocol/kinds/people.ts";

export default class PlaneReplaceRecoveryCode extends ChangeCommand<typeof PlaneReplaceRecoveryCode> {
  static override summary = "Replace a recovery code that was lost or seen";
  static override description =
    "It takes an owner and the quorum of lifters. The new code is made here, and the plane never sees it.";
  static override examples = ["outturn plane replace-recovery-code"];

  protected async perform() {
    const recovery_code = newRecoveryCode();
    const recovery_key = publicKeyOf(recoveryKeyOf(recovery_code)).line;
    const outcome = await this.change(recoveryReplace, { recovery_key });
    const json = outcome.json as { changed: boolean; dry_run?: boolean };
    if (json.dry_run) return outcome;
    const keep = json.changed
      ? ""
      : " It counts once the change is confirmed, so keep the old one until then.";
    return {
      ...outcome,
      json: { ...json, recovery_code },
      text: [
        ...(outcome.text ?? []),
        "",
        `The new recovery code is shown only now.${keep}`,
        `  ${recovery_code}`,
      ],
    };
  }
}

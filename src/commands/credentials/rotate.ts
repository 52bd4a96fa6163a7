import { Flags } from "@oclif/core";
import { FORM_FLAGS, SECRET_ADVICE, SECRET_FLAGS } from "../../lib/cli/features/credentials/read-secret.ts";
import { rotateCredential } from "../../lib/cli/features/credentials/rotate.ts";
import { SEAL_KEY_FLAG } from "../../lib/cli/features/credentials/seal-target.ts";
import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";

export default class CredentialsRotate extends ChangeCommand<typeof CredentialsRotate> {
  static override summary = "Replace a credential's secret";
  static override description =
    "Its binding, its prefix and the rules that use it stay. A service token that names it needs no signature.";
  static override examples = [
    "outturn credentials rotate github",
    "outturn credentials rotate github --from-file token.txt",
  ];
  static override args = { name: requiredArg("The credential") };
  static override flags = {
    ...FORM_FLAGS,
    ...SECRET_FLAGS,
    host: listFlag("Refuse unless these are its hosts", "HOST"),
    header: Flags.string({ description: "Refuse unless this is its header", helpValue: "NAME" }),
    ...SEAL_KEY_FLAG,
  };
  static override secretAdvice = SECRET_ADVICE;

  protected perform() {
    return rotateCredential(this.operator, this.args.name, this.flags);
  }
}

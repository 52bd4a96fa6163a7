import { Flags } from "@oclif/core";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { signingKeyRotate } from "../../lib/protocol/kinds/delegation.ts";

export default class SigningKeysRotate extends ChangeCommand<typeof SigningKeysRotate> {
  static override summary = "Sign delegated tokens with a new key";
  static override examples = ["outturn signing-keys rotate", "outturn signing-keys rotate --revoke"];
  static override flags = {
    revoke: Flags.boolean({ description: "Also end every token that an earlier key signed" }),
  };

  protected perform() {
    return this.change(signingKeyRotate, { revoke: this.flags.revoke });
  }
}

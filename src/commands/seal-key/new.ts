import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { sealKeyId } from "../../lib/crypto/seal.ts";
import { addSealKey } from "../../lib/host/seal-key-file.ts";

export default class SealKeyNew extends OutturnCommand<typeof SealKeyNew> {
  static override summary = "Make a seal key in a gateway's data folder";
  static override description =
    "Nothing is sealed to it until an owner signs for it with `outturn seal-key rotate`.";
  static override examples = ["outturn seal-key new --data /var/lib/outturn"];
  static override flags = { ...DATA_FLAG };

  protected async perform() {
    const public_key = await addSealKey(this.operator.dataFolder(this.flags.data));
    const key_id = sealKeyId(public_key);
    return {
      json: { public_key, key_id },
      text: done(
        `Made seal key ${key_id}. Copy seal.key to any other gateway's folder. Then an owner runs:`,
        `  outturn seal-key rotate ${public_key}`,
      ),
    };
  }
}

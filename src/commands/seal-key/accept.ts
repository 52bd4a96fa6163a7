import { acceptSealKey } from "../../lib/cli/features/credentials/seal-key.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";

export default class SealKeyAccept extends OutturnCommand<typeof SealKeyAccept> {
  static override summary = "Pin the plane's new seal key in this home";
  static override examples = ["outturn seal-key accept HEX"];
  static override args = { key: optionalArg("The public key, as the plane's owner passed it on") };

  protected perform() {
    return acceptSealKey(this.operator, this.args.key);
  }
}

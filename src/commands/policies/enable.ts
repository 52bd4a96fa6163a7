import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { policyEnable } from "../../lib/protocol/kinds/policies.ts";

export default class PoliciesEnable extends ChangeCommand<typeof PoliciesEnable> {
  static override summary = "Turn a policy on, so that it passes calls";
  static override description =
    "It covers the gates on the card, as they are now. Run this again to cover gates that were added or changed since.";
  static override examples = ["outturn policies enable small-charges"];
  static override args = { name: requiredArg("The policy") };

  protected perform() {
    return this.change(policyEnable, this.args);
  }
}

import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { policyRemove } from "../../lib/protocol/kinds/policies.ts";

export default class PoliciesRemove extends ChangeCommand<typeof PoliciesRemove> {
  static override summary = "Remove a policy";
  static override examples = ["outturn policies remove small-charges"];
  static override args = { name: requiredArg("The policy") };

  protected perform() {
    return this.change(policyRemove, this.args);
  }
}

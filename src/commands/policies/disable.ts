import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class PoliciesDisable extends OutturnCommand<typeof PoliciesDisable> {
  static override summary = "Turn a policy off, at once and with no prompt";
  static override examples = ["outturn policies disable small-charges"];
  static override args = { name: requiredArg("The policy") };

  protected async perform() {
    const policy = await this.call("POST /v1/policies/{name}/disable", { params: this.args });
    return { json: policy, text: done(`Policy ${policy.name} is ${policy.changed ? "" : "already "}off.`) };
  }
}

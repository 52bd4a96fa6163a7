import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { policyText } from "../../lib/cli/text/policy.ts";

export default class PoliciesShow extends OutturnCommand<typeof PoliciesShow> {
  static override summary = "Show a policy, its gates, its caps and the evidence of its trial";
  static override examples = ["outturn policies show small-charges"];
  static override args = { name: requiredArg("The policy") };

  protected async perform() {
    const policy = await this.call("GET /v1/policies/{name}", { params: this.args });
    return { json: policy, text: policyText(policy) };
  }
}

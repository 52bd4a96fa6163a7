import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { AGENT_FILTER_FLAG, pickRule } from "../../lib/cli/text/egress.ts";

export default class EgressRemove extends OutturnCommand<typeof EgressRemove> {
  static override summary = "Remove an egress rule, and cut the calls that are open under it";
  static override description = "It needs no signature, and works during a freeze.";
  static override examples = [
    "outturn egress remove api.github.com --agent coder",
    "outturn egress remove 7c41e9a2",
  ];
  static override args = { rule: optionalArg("Its id, or its HOST[:PORT]") };
  static override flags = { ...AGENT_FILTER_FLAG };

  protected async perform() {
    const body = { agent: this.flags.agent };
    const params = { rule: await pickRule(this.operator, this.args.rule, body) };
    const rule = await this.call("POST /v1/egress-rules/{rule}/remove", { params, body });
    return { json: rule, text: done(`Agent ${rule.agent} can no longer reach ${rule.host}:${rule.port}.`) };
  }
}

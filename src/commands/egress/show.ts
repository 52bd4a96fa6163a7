import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { AGENT_FILTER_FLAG, credentialsText, optionsText, pickRule } from "../../lib/cli/text/egress.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class EgressShow extends OutturnCommand<typeof EgressShow> {
  static override summary = "Show an egress rule, and the base URL for the agent's client";
  static override examples = ["outturn egress show api.github.com --agent coder"];
  static override args = { rule: optionalArg("Its id, or its HOST[:PORT]") };
  static override flags = { ...AGENT_FILTER_FLAG };

  protected async perform() {
    const query = { agent: this.flags.agent };
    const params = { rule: await pickRule(this.operator, this.args.rule, query) };
    const rule = await this.call("GET /v1/egress-rules/{rule}", { params, query });
    const text = details({
      Id: rule.id,
      Agent: rule.agent,
      Host: `${rule.host}:${rule.port}`,
      Credential: credentialsText(rule),
      "OAuth scope": rule.oauth_scope ?? undefined,
      Options: optionsText(rule),
      "Base URL": rule.base_url ?? undefined,
      Added: `${relativeTime(rule.created_at)} by ${rule.created_by}`,
    });
    return { json: rule, text };
  }
}

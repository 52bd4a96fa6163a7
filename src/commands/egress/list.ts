import { Flags } from "@oclif/core";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { credentialsText, optionsText } from "../../lib/cli/text/egress.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class EgressList extends ListCommand<typeof EgressList> {
  static override summary = "List egress rules";
  static override examples = ["outturn egress list", "outturn egress list --agent coder"];
  static override flags = {
    agent: Flags.string({ description: "Only this agent's", helpValue: "NAME" }),
    host: Flags.string({ description: "Only this host's", helpValue: "HOST" }),
  };

  protected perform() {
    const { agent, host } = this.flags;
    return this.list(
      (paging) => this.call("GET /v1/egress-rules", { query: { ...paging, agent, host } }),
      "There are no such egress rules. Add one with `outturn egress add`.",
      {
        id: (rule) => shortId(rule.id),
        agent: (rule) => rule.agent,
        host: (rule) => `${rule.host}:${rule.port}`,
        credential: credentialsText,
        options: optionsText,
      },
    );
  }
}

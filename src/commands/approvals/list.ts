import { Flags } from "@oclif/core";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { shortId } from "../../lib/protocol/model/names.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class ApprovalsList extends ListCommand<typeof ApprovalsList> {
  static override summary = "List the writes and hosts that wait for approval, newest first";
  static override examples = ["outturn approvals list", "outturn approvals list --state any --agent billing"];
  static override flags = {
    state: Flags.option({
      description: "With any, answered and expired ones too",
      options: ["pending", "any"] as const,
      default: "pending",
    })(),
    agent: Flags.string({ description: "Only this agent's", helpValue: "NAME" }),
  };

  protected perform() {
    const { state, agent } = this.flags;
    return this.list(
      (paging) => this.call("GET /v1/approvals", { query: { ...paging, state, agent } }),
      state === "pending" ? "No write is waiting for approval." : "No agent has asked to write.",
      {
        id: ({ id }) => shortId(id),
        agent: ({ origin }) => origin.agent,
        request: ({ title, gist }) => `${title} · ${gist}`,
        risk: ({ risk }) => risk,
        state: (each) => (each.state === "pending" ? `asked ${relativeTime(each.created_at)}` : each.state),
      },
    );
  }
}

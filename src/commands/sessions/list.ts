import { Flags } from "@oclif/core";
import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { shortId } from "../../lib/protocol/model/names.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class SessionsList extends ListCommand<typeof SessionsList> {
  static override summary = "List sessions, newest first";
  static override examples = ["outturn sessions list", "outturn sessions list --agent mail"];
  static override flags = {
    agent: Flags.string({ description: "Only the sessions of this agent", helpValue: "NAME" }),
  };

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/sessions", { query: { ...paging, agent: this.flags.agent } }),
      "There are no sessions.",
      {
        id: (session) => shortId(session.id),
        agent: (session) => session.agent,
        for: (session) => session.person,
        state: (session) => session.state,
        started: (session) => relativeTime(session.started_at),
      },
    );
  }
}

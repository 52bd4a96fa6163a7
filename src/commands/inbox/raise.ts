import { Flags } from "@oclif/core";
import { requireKeyHolder } from "../../lib/cli/features/sessions.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class InboxRaise extends OutturnCommand<typeof InboxRaise> {
  static override summary = "Raise an action item, as an agent";
  static override description = "It needs only the agent's key, so a scheduled job can run it.";
  static override examples = [`outturn inbox raise "Spam moves are always approved" --agent mail`];
  static override args = { title: requiredArg("What a person should look at, in a line") };
  static override flags = {
    agent: Flags.string({ description: "The agent that raises it", required: true, helpValue: "NAME" }),
    detail: Flags.string({ description: "What it found", helpValue: "TEXT" }),
  };

  protected async perform() {
    const body = { title: this.args.title, detail: this.flags.detail };
    const agent = requireKeyHolder(this.operator, this.flags.agent.toLowerCase());
    const item = await agent.call("POST /action-items", { body });
    const id = shortId(item.id);
    return {
      json: item,
      text: done(item.created ? `Raised action item ${id}.` : `That already waits, as ${id}.`),
    };
  }
}

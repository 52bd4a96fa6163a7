import { Flags } from "@oclif/core";
import { listFlag } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { grantCreate } from "../../lib/protocol/kinds/delegation.ts";

export default class GrantsCreate extends ChangeCommand<typeof GrantsCreate> {
  static override summary = "Let an agent act for you";
  static override description =
    "It can use only scopes that you hold, that are in its ceiling and that you name here, at the time of each use.";
  static override examples = [
    `outturn grants create --agent billing --scope billing:read --audience https://books.example.com --ttl 7d --purpose "Monthly report"`,
  ];
  static override flags = {
    agent: Flags.string({ description: "The agent", helpValue: "NAME", required: true }),
    scope: listFlag("A scope to give it", "SCOPE"),
    audience: listFlag("A resource server that it may get tokens for; with none, the gateway only", "URL"),
    ttl: Flags.string({ description: "How long the grant lasts", helpValue: "DURATION", required: true }),
    purpose: Flags.string({ description: "What it is for", helpValue: "TEXT", required: true }),
  };

  protected perform() {
    const { agent, scope: scopes, audience: audiences, ttl, purpose } = this.flags;
    return this.change(grantCreate, { agent, scopes, audiences, ttl, purpose });
  }
}

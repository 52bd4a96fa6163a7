import { Flags } from "@oclif/core";
import { LIMITS } from "../lib/base/limits.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { usageText } from "../lib/cli/text/usage.ts";
import { DEFAULT_USAGE_PERIOD } from "../lib/protocol/api/usage.ts";

export default class Usage extends OutturnCommand<typeof Usage> {
  static override summary = "Show calls, requests, denials and waiting time, for each agent and gate";
  static override examples = ["outturn usage", "outturn usage --since 7d --agent mail"];
  static override flags = {
    since: Flags.string({
      description: "How far back to look",
      default: DEFAULT_USAGE_PERIOD,
      helpValue: "DURATION",
    }),
    agent: Flags.string({ description: "Only this agent", helpValue: "NAME" }),
    limit: Flags.integer({ description: "The most rows in each table", min: 1, helpValue: "N" }),
    all: Flags.boolean({ description: "Show every row", exclusive: ["limit"] }),
  };

  protected async perform() {
    const { since, agent, all, limit = all ? undefined : LIMITS.pageDefault } = this.flags;
    const usage = await this.call("GET /v1/usage", { query: { since, agent, limit } });
    return { json: usage, text: usageText(usage, since) };
  }
}

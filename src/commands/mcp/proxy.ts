import { Flags } from "@oclif/core";
import { HOUR } from "../../lib/base/time.ts";
import { envFileFlag, nameFlag, waitFlag } from "../../lib/cli/features/enforce-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { reportFailure } from "../../lib/cli/framework/outcome.ts";
import { runProxy } from "../../lib/enforce/mcp/proxy.ts";
import { DEFAULT_WAIT_MS, gatewayFor } from "../../lib/enforce/tool-gate.ts";

export default class McpProxy extends OutturnCommand<typeof McpProxy> {
  static override summary = "Put a stdio MCP server under a skill";
  static override description =
    "Give this command to an MCP client in place of the server's own. Reads pass, writes wait for a person, " +
    "results are redacted, and a tool whose definition has changed is hidden.";
  static override usage =
    "mcp proxy --agent NAME --skill NAME [--env-file FILE] [--wait DURATION] -- COMMAND...";
  static override examples = [
    "outturn mcp proxy --agent coder --skill files -- npx -y @modelcontextprotocol/server-filesystem ~/notes",
  ];
  static override strict = false;
  static override flags = {
    agent: nameFlag("The agent that makes the calls"),
    skill: nameFlag("The skill that pins the server's tools"),
    "env-file": envFileFlag,
    wait: waitFlag(DEFAULT_WAIT_MS, HOUR),
    "max-result": Flags.integer({
      description: "The most text that a result may have, in KiB",
      helpValue: "KIB",
      default: 256,
      min: 1,
      max: 32 * 1024,
    }),
  };

  protected override showsProgress = () => false;

  protected async perform() {
    const { agent, skill, wait, "env-file": envFile, "max-result": kib } = this.flags;
    const gateway = gatewayFor(this.operator.profile, this.operator.workspace, agent);
    await runProxy(gateway, {
      agent,
      skill,
      envFile,
      command: this.words,
      waitMs: wait,
      resultBytes: kib * 1024,
    });
    return {};
  }

  /** Standard output is the client's, even with --json. */
  protected override fail(error: unknown): number {
    return reportFailure(error, false);
  }
}

import { Flags } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { HOUR } from "../../lib/base/time.ts";
import { envFileFlag, nameFlag, waitFlag } from "../../lib/cli/features/enforce-flags.ts";
import { openingFlags, openingsOf } from "../../lib/cli/features/sandbox-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { reportFailure } from "../../lib/cli/framework/outcome.ts";
import { runProxy } from "../../lib/enforce/mcp/proxy.ts";
import { confined, withoutOutturn } from "../../lib/enforce/mcp/start-server.ts";
import { DEFAULT_WAIT_MS, gatewayFor } from "../../lib/enforce/tool-gate.ts";

export default class McpProxy extends OutturnCommand<typeof McpProxy> {
  static override summary = "Put a stdio MCP server under a skill";
  static override description =
    "Give this command to an MCP client in place of the server's own. Reads pass, writes wait for a person, " +
    "results are redacted, and a tool whose definition has changed is hidden.";
  static override usage = "mcp proxy --agent NAME --skill NAME [--env-file FILE] [--sandbox] -- COMMAND...";
  static override examples = [
    "outturn mcp proxy --agent coder --skill files -- npx -y @modelcontextprotocol/server-filesystem ~/notes",
  ];
  static override strict = false;
  static override flags = {
    agent: nameFlag("The agent that makes the calls"),
    skill: nameFlag("The skill that pins the server's tools"),
    "env-file": envFileFlag,
    wait: waitFlag(DEFAULT_WAIT_MS, HOUR),
    sandbox: Flags.boolean({
      description: "Confine the server to this folder and the gateway, as `outturn run` does",
    }),
    ...openingFlags,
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
    const { profile, workspace, home } = this.operator;
    const gateway = gatewayFor(profile, workspace, agent);
    const openings = openingsOf(this.flags);
    if (!this.flags.sandbox && Object.values(openings).some(({ length }) => length > 0))
      throw new Refusal(
        "invalid_input",
        "--write, --read, --env, --placeholder and --direct need --sandbox.",
      );
    await using cleanUp = new AsyncDisposableStack();
    // Inside a run, the server is in that run's sandbox already.
    const confines = this.flags.sandbox && !process.env.OUTTURN_SANDBOX;
    await runProxy(gateway, {
      start: confines ? confined(cleanUp, gateway, { ...openings, agent, home }) : withoutOutturn(home),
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

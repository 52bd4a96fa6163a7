import { serveManage } from "../../lib/admin-agent/mcp-server.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { reportFailure } from "../../lib/cli/framework/outcome.ts";

export default class McpManage extends OutturnCommand<typeof McpManage> {
  static override summary = "Offer the admin agent's reads and proposals to an MCP client";
  static override description =
    "Give this command to an MCP client as a stdio server. It has no tool that confirms. It is off until " +
    "`outturn settings set mcp_manage on`, because the client may have a way out for what it reads.";
  static override examples = ["outturn mcp manage", "outturn mcp manage --workspace research"];

  protected override showsProgress = () => false;

  protected async perform() {
    await serveManage(await this.operator.api());
    return {};
  }

  /** Standard output is the client's, even with --json. */
  protected override fail(error: unknown): number {
    return reportFailure(error, false);
  }
}

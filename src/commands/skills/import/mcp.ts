import { Flags } from "@oclif/core";
import { envFileFlag, nameFlag } from "../../../lib/cli/features/enforce-flags.ts";
import { saveDraft } from "../../../lib/cli/features/save-draft.ts";
import { OutturnCommand } from "../../../lib/cli/framework/command.ts";
import { discoverTools } from "../../../lib/enforce/mcp/discover-tools.ts";
import { draftFromMcpTools } from "../../../lib/skills/import/mcp.ts";

export default class SkillsImportMcp extends OutturnCommand<typeof SkillsImportMcp> {
  static override summary = "Draft a skill from an MCP server's tools";
  static override description =
    "It starts the server, pins each tool's definition and calls none. The server's read-only hints are only " +
    "a draft. Importing again keeps your edits.";
  static override usage = "skills import mcp --name NAME --out DIR [--env-file FILE] -- COMMAND...";
  static override examples = [
    "outturn skills import mcp --name files --out ./files -- npx -y @modelcontextprotocol/server-filesystem ~/notes",
  ];
  static override strict = false;
  static override flags = {
    name: nameFlag("The skill's name"),
    out: Flags.string({ description: "The folder to write", helpValue: "DIR", required: true }),
    "env-file": envFileFlag,
  };

  protected async perform() {
    const { name, out } = this.flags;
    const { tools, redact } = await discoverTools(this.words, this.flags["env-file"]);
    return saveDraft(name, out, (existing) => draftFromMcpTools(tools, { name, existing, redact }));
  }
}

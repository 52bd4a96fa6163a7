import { SetupCommand, setupFlags } from "../../lib/cli/features/setup/command.ts";
import { claudeCode } from "../../lib/enforce/agents/claude-code/program.ts";

export default class SetupClaudeCode extends SetupCommand {
  static override summary = "Prepare Claude Code to run in the sandbox, with secrets that it never sees";
  static override examples = [
    "outturn setup claude-code --name ops",
    "outturn setup claude-code --no-github --settings .claude/settings.local.json",
    "outturn setup claude-code --passphrase-file pass.txt --from-file token.txt --model-key-file key.txt",
  ];
  static override flags = setupFlags(claudeCode);

  protected readonly program = claudeCode;
}

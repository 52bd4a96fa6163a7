import { HookCommand, hookDescription } from "../../lib/cli/features/hook-command.ts";
import { claudeCodeHook } from "../../lib/enforce/agents/claude-code/hook.ts";

export default class HookClaudeCode extends HookCommand {
  static override summary = "Decide one of Claude Code's tool calls, as its PreToolUse hook";
  static override description = hookDescription("claude-code");
  static override examples = ["outturn hook claude-code --agent coder < event.json"];

  protected readonly protocol = claudeCodeHook;
}

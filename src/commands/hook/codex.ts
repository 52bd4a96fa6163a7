import { HookCommand, hookDescription } from "../../lib/cli/features/hook-command.ts";
import { codexHook } from "../../lib/enforce/agents/codex/hook.ts";

export default class HookCodex extends HookCommand {
  static override summary = "Decide one of Codex's tool calls, as its PreToolUse hook";
  static override description = hookDescription("codex");
  static override examples = ["outturn hook codex --agent codex < event.json"];

  protected readonly protocol = codexHook;
}

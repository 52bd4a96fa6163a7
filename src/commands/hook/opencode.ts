import { HookCommand, hookDescription } from "../../lib/cli/features/hook-command.ts";
import { opencodeHook } from "../../lib/enforce/agents/opencode/hook.ts";

export default class HookOpencode extends HookCommand {
  static override summary = "Decide one of opencode's tool calls, for its plugin";
  static override description = hookDescription("opencode");
  static override examples = ["outturn hook opencode --agent opencode < event.json"];

  protected readonly protocol = opencodeHook;
}

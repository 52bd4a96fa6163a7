import { HookCommand, hookDescription } from "../../lib/cli/features/hook-command.ts";
import { geminiHook } from "../../lib/enforce/agents/gemini/hook.ts";

export default class HookGemini extends HookCommand {
  static override summary = "Decide one of Gemini CLI's tool calls, as its BeforeTool hook";
  static override description = hookDescription("gemini");
  static override examples = ["outturn hook gemini --agent gemini < event.json"];

  protected readonly protocol = geminiHook;
}

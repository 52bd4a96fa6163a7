import { nameFlag, settingsFlag, waitFlag } from "../../lib/cli/features/enforce-flags.ts";
import { installHook, programArg, programNamed } from "../../lib/cli/features/install-hook.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { DEFAULT_HOOK_WAIT_MS, MAX_HOOK_WAIT_MS } from "../../lib/enforce/agents/hook-event.ts";

export default class HookInstall extends OutturnCommand<typeof HookInstall> {
  static override summary = "Make a coding agent ask Outturn before every tool call";
  static override description =
    "It adds the hook to the program's settings, and leaves the rest as it was. A skill must govern the program's shell.";
  static override examples = [
    "outturn hook install codex --agent codex",
    "outturn hook install claude-code --agent coder --settings .claude/settings.local.json",
  ];
  static override args = { program: programArg };
  static override flags = {
    agent: nameFlag("The agent that the program runs as"),
    settings: settingsFlag,
    wait: waitFlag(DEFAULT_HOOK_WAIT_MS, MAX_HOOK_WAIT_MS),
  };

  protected async perform() {
    const program = programNamed(this.args.program);
    const installed = await installHook(this.operator, program, this.flags);
    return {
      json: installed,
      text: done(
        `The hook for ${installed.agent} is ${installed.changed ? "now" : "already"} in ${installed.settings}.`,
        `${program.title}'s tools now need the plane. Answer its requests with \`outturn approvals watch\`.`,
      ),
    };
  }
}

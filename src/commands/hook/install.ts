import { nameFlag, settingsFlag, waitFlag } from "../../lib/cli/features/enforce-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { DEFAULT_HOOK_WAIT_MS, MAX_HOOK_WAIT_MS } from "../../lib/enforce/hook/claude-code.ts";
import { installHook } from "../../lib/enforce/hook/install.ts";

export default class HookInstall extends OutturnCommand<typeof HookInstall> {
  static override summary = "Make Claude Code ask Outturn before every tool call";
  static override description = "It adds one hook to a settings file, and leaves the rest as it was.";
  static override examples = [
    "outturn hook install --agent coder",
    "outturn hook install --agent coder --settings .claude/settings.local.json",
  ];
  static override flags = {
    agent: nameFlag("The agent that Claude Code runs as"),
    settings: settingsFlag,
    wait: waitFlag(DEFAULT_HOOK_WAIT_MS, MAX_HOOK_WAIT_MS),
  };

  protected async perform() {
    const { agent, settings, wait } = this.flags;
    const installed = installHook({ agent, settings, waitMs: wait, operator: this.operator });
    return {
      json: installed,
      text: done(
        `The hook for ${agent} is ${installed.changed ? "now" : "already"} in ${installed.settings}.`,
        "Claude Code's tools now need the plane. Answer its requests with `outturn approvals watch`.",
      ),
    };
  }
}

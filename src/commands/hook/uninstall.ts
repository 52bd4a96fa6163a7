import { nameFlag, settingsFlag } from "../../lib/cli/features/enforce-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { uninstallHook } from "../../lib/enforce/hook/install.ts";

export default class HookUninstall extends OutturnCommand<typeof HookUninstall> {
  static override summary = "Take Outturn's hook out of Claude Code's settings";
  static override examples = ["outturn hook uninstall --agent coder"];
  static override flags = { agent: nameFlag("The agent whose hook to remove"), settings: settingsFlag };

  protected async perform() {
    const { agent, settings } = this.flags;
    const removed = uninstallHook({ agent, settings });
    const text = removed.changed
      ? done(`Removed the hook for ${agent} from ${removed.settings}. A freeze no longer stops its tools.`)
      : done(`${removed.settings} has no hook for ${agent}.`);
    return { json: removed, text };
  }
}

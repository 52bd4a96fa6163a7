import { nameFlag, settingsFlag } from "../../lib/cli/features/enforce-flags.ts";
import { programArg, programNamed, settingsOf } from "../../lib/cli/features/install-hook.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class HookUninstall extends OutturnCommand<typeof HookUninstall> {
  static override summary = "Take Outturn's hook out of a coding agent's settings";
  static override examples = ["outturn hook uninstall claude-code --agent coder"];
  static override args = { program: programArg };
  static override flags = { agent: nameFlag("The agent whose hook to remove"), settings: settingsFlag };

  protected async perform() {
    const [program, { agent }] = [programNamed(this.args.program), this.flags];
    const settings = settingsOf(program, this.flags.settings);
    const changed = await program.removeHook(settings, agent);
    const text = changed
      ? done(
          `Removed the hook for ${agent} from ${settings}. Outside \`outturn run\`, a freeze no longer stops its tools.`,
        )
      : done(`${settings} has no hook for ${agent}.`);
    return { json: { settings, agent, changed }, text };
  }
}

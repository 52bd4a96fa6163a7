import { Args } from "@oclif/core";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { COMPLETION_SCRIPTS } from "../lib/cli/help/completion-scripts.ts";

export default class Completion extends OutturnCommand<typeof Completion> {
  static override summary = "Print the script that makes Tab complete commands and flags";
  static override description =
    "Put your shell's example in ~/.bashrc, in ~/.zshrc after compinit, or in PowerShell's $PROFILE.";
  static override examples = [
    `eval "$(outturn completion bash)"`,
    `eval "$(outturn completion zsh)"`,
    "outturn completion powershell | Out-String | Invoke-Expression",
  ];
  static override args = {
    shell: Args.string({
      description: "bash, zsh or powershell",
      options: Object.keys(COMPLETION_SCRIPTS),
      required: true,
      ignoreStdin: true,
    }),
  };

  protected async perform() {
    const script = COMPLETION_SCRIPTS[this.args.shell as keyof typeof COMPLETION_SCRIPTS];
    return { json: { script }, text: [script] };
  }
}

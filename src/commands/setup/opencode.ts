import { SetupCommand, setupFlags } from "../../lib/cli/features/setup/command.ts";
import { opencode } from "../../lib/enforce/agents/opencode/program.ts";

export default class SetupOpencode extends SetupCommand {
  static override summary = "Prepare opencode to run in the sandbox, with secrets that it never sees";
  static override examples = [
    "outturn setup opencode --name ops",
    "outturn setup opencode --no-github --provider openai",
    "outturn setup opencode --passphrase-file pass.txt --from-file token.txt --model-key-file key.txt",
  ];
  static override flags = setupFlags(opencode);

  protected readonly program = opencode;
}

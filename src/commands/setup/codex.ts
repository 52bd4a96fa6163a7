import { SetupCommand, setupFlags } from "../../lib/cli/features/setup/command.ts";
import { codex } from "../../lib/enforce/agents/codex/program.ts";

export default class SetupCodex extends SetupCommand {
  static override summary = "Prepare Codex to run in the sandbox, with secrets that it never sees";
  static override examples = [
    "outturn setup codex --name ops",
    "outturn setup codex --no-github --no-model-key",
    "outturn setup codex --passphrase-file pass.txt --from-file token.txt --model-key-file key.txt",
  ];
  static override flags = setupFlags(codex);

  protected readonly program = codex;
}

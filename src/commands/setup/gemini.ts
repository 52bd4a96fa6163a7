import { SetupCommand, setupFlags } from "../../lib/cli/features/setup/command.ts";
import { gemini } from "../../lib/enforce/agents/gemini/program.ts";

export default class SetupGemini extends SetupCommand {
  static override summary = "Prepare Gemini CLI to run in the sandbox, with secrets that it never sees";
  static override examples = [
    "outturn setup gemini --name ops",
    "outturn setup gemini --no-github --no-model-key",
    "outturn setup gemini --passphrase-file pass.txt --from-file token.txt --model-key-file key.txt",
  ];
  static override flags = setupFlags(gemini);

  protected readonly program = gemini;
}

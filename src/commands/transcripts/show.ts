import { drawMessages } from "../../lib/cli/features/ask/transcript-text.ts";
import { pickTranscript } from "../../lib/cli/features/choices.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { stdoutSurface } from "../../lib/terminal/terminal.ts";

export default class TranscriptsShow extends OutturnCommand<typeof TranscriptsShow> {
  static override summary = "Read one of your conversations with the admin agent";
  static override description = "With --json it also holds what the agent's tools answered.";
  static override examples = ["outturn transcripts show 7c41e9a2", "outturn transcripts show last"];
  static override args = { id: optionalArg("The transcript, or `last`; left out, pick it from a list") };

  protected async perform() {
    const id = await pickTranscript(this.operator, this.args.id);
    const transcript = await this.call("GET /v1/transcripts/{id}", { params: { id } });
    return { json: transcript, text: drawMessages(transcript.messages, stdoutSurface()) };
  }
}

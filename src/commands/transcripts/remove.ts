import { pickTranscript } from "../../lib/cli/features/choices.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class TranscriptsRemove extends OutturnCommand<typeof TranscriptsRemove> {
  static override summary = "Delete one of your transcripts";
  static override description = "The audit log keeps the calls and proposals that the agent made.";
  static override examples = ["outturn transcripts remove 7c41e9a2"];
  static override args = { id: optionalArg("The transcript; left out, pick it from a list") };

  protected async perform() {
    const id = await pickTranscript(this.operator, this.args.id);
    const transcript = await this.call("POST /v1/transcripts/{id}/remove", { params: { id } });
    return { json: transcript, text: done(`Transcript ${shortId(transcript.id)} is deleted.`) };
  }
}

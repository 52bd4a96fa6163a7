import { ListCommand } from "../../lib/cli/framework/list-command.ts";
import { shortId } from "../../lib/protocol/model/names.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";

export default class TranscriptsList extends ListCommand<typeof TranscriptsList> {
  static override summary = "List your conversations with the admin agent, newest first";
  static override examples = ["outturn transcripts list"];

  protected perform() {
    return this.list(
      (query) => this.call("GET /v1/transcripts", { query }),
      "You have no transcripts. Start one with `outturn ask`.",
      {
        id: ({ id }) => shortId(id),
        updated: ({ updated_at }) => relativeTime(updated_at),
        "first question": ({ title }) => title,
      },
    );
  }
}

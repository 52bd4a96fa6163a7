import { pathFlag, pickRecording, scopeOf } from "../../lib/cli/features/snapshots.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { EXIT } from "../../lib/cli/framework/outcome.ts";
import { undoText } from "../../lib/cli/text/changes.ts";
import { undoRun } from "../../lib/enforce/snapshot/undo.ts";
import { note } from "../../lib/terminal/terminal.ts";

export default class SessionsUndo extends OutturnCommand<typeof SessionsUndo> {
  static override summary = "Put back the files and git refs that a run changed";
  static override description =
    "It waits until no run is going in that folder, and saves the present state first, so an undo can itself be undone. It leaves other files alone, and needs no plane.";
  static override examples = ["outturn sessions undo 7c41e9a2", "outturn sessions undo 7c41e9a2 --path .env"];
  static override args = {
    id: optionalArg("A session of the run, or an undo; left out, pick it from a list"),
  };
  static override flags = { path: pathFlag };

  protected async perform() {
    const found = await pickRecording(this.operator.home, this.args.id);
    const { folder } = found.recording;
    const result = await undoRun(found, scopeOf(found, this.flags.path), () =>
      note(`Waiting for every run in ${folder} to end. Quit the agent there, or press Ctrl-C to give up.`),
    );
    return {
      json: { id: found.id, folder, ...result },
      text: undoText(folder, result),
      exit: result.failed.length > 0 ? EXIT.failed : EXIT.done,
    };
  }
}

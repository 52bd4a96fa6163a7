import { Flags } from "@oclif/core";
import { pathFlag, pickRecording, scopeOf } from "../../lib/cli/features/snapshots.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { changesText, diffOf } from "../../lib/cli/text/changes.ts";
import { reportChanges } from "../../lib/enforce/snapshot/report.ts";

export default class SessionsChanges extends OutturnCommand<typeof SessionsChanges> {
  static override summary = "List the files and git refs that a run changed";
  static override description =
    "It compares the snapshots that a sandboxed `outturn run` took of its folder on this machine, and needs no plane.";
  static override examples = [
    "outturn sessions changes 7c41e9a2",
    "outturn sessions changes 7c41e9a2 --diff --path src",
  ];
  static override args = { id: optionalArg("A session of the run; left out, pick it from a list") };
  static override flags = {
    diff: Flags.boolean({ description: "Show the changed lines too" }),
    path: pathFlag,
  };

  protected async perform() {
    const { diff = false, path } = this.flags;
    const found = await pickRecording(this.operator.home, this.args.id);
    const report = await reportChanges(found, scopeOf(found, path), diff);
    const { folder, ids } = found.recording;
    if (!this.flags.json) return { text: changesText(found.id, folder, report, diff) };
    const { state, refs, left_out } = report;
    const files = report.files.map((file) => (diff ? { ...file, diff: diffOf(report, file) } : file));
    return { json: { id: found.id, sessions: ids, folder, state, files, refs, left_out } };
  }
}

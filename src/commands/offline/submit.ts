import { submitDecisions } from "../../lib/cli/features/offline/submit.ts";
import { readDecisionsInput } from "../../lib/cli/features/offline/transfer.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";

export default class OfflineSubmit extends OutturnCommand<typeof OfflineSubmit> {
  static override summary = "Hand in decisions that were signed on another machine";
  static override description =
    "Anyone who is logged in can carry them. This also finishes `login --offline`. While more signatures are needed the exit status is 6.";
  static override examples = [
    "outturn offline submit decisions.txt",
    "zbarimg --raw photo.png | outturn offline submit -",
  ];
  static override args = { file: requiredArg("The decisions, or - to scan them") };

  protected async perform() {
    return submitDecisions(this.operator, await readDecisionsInput(this.args.file));
  }
}

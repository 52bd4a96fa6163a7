import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { runTour } from "../lib/tour/tour.ts";

export default class Tour extends OutturnCommand<typeof Tour> {
  static override summary = "Take a guided first run on a scratch plane";
  static override description =
    "It runs the real commands in a temporary folder, and leaves nothing behind. At a terminal you answer the prompts.";
  static override examples = ["outturn tour"];

  protected override showsProgress = () => false;

  protected perform() {
    return runTour();
  }
}

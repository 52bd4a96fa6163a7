import { diagnose } from "../lib/cli/features/doctor.ts";
import { DATA_FLAG } from "../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";

export default class Doctor extends OutturnCommand<typeof Doctor> {
  static override summary = "Check this machine and the plane, and say how to fix what is wrong";
  static override description = "The exit status is 1 if a check fails. Warnings leave it 0.";
  static override examples = ["outturn doctor"];
  static override flags = { ...DATA_FLAG };

  protected perform() {
    return diagnose(this.operator, this.operator.dataFolder(this.flags.data));
  }
}

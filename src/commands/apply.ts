import { Flags } from "@oclif/core";
import { checkDrift } from "../lib/cli/features/drift.ts";
import { requiredArg } from "../lib/cli/framework/command.ts";
import { ChangeCommand } from "../lib/cli/signing/change-command.ts";
import { readConfigFolder } from "../lib/files/config/read.ts";
import { configApply } from "../lib/protocol/kinds/config.ts";

export default class Apply extends ChangeCommand<typeof Apply> {
  static override summary = "Make the workspace match a folder, with one card and one signature";
  static override description =
    "The folder holds agents, skills, write flags, egress rules and policies, as `outturn export` writes them. " +
    "All of its changes are made, or none.";
  static override examples = [
    "outturn apply ./outturn",
    "outturn apply ./outturn --prune --check",
    "outturn apply ./outturn --prune --propose",
  ];
  static override args = { dir: requiredArg("The folder with outturn.yaml") };
  static override flags = {
    prune: Flags.boolean({
      description: "Also remove what the folder lacks. An agent is retired permanently.",
    }),
    check: Flags.boolean({
      description: "List what differs, change nothing, and exit 1 if anything does",
      exclusive: ["dry-run", "propose"],
    }),
  };

  protected async perform() {
    const [config, { prune = false, check }] = [await readConfigFolder(this.args.dir), this.flags];
    return check ? checkDrift(this.operator, config, prune) : this.change(configApply, { config, prune });
  }
}

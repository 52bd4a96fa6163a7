import { Flags } from "@oclif/core";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { readSkillFolder } from "../../lib/files/skill-folder.ts";
import { skillPublish } from "../../lib/protocol/kinds/skills.ts";

export default class SkillsPublish extends ChangeCommand<typeof SkillsPublish> {
  static override summary = "Publish a skill, or its next version";
  static override examples = [
    "outturn skills publish ./billing",
    "outturn skills publish builtin:github --writes",
    "outturn skills publish ./billing --dry-run",
  ];
  static override args = { dir: requiredArg("The skill's folder, or builtin:NAME") };
  static override flags = {
    writes: Flags.boolean({ description: "Also turn on its write flag" }),
  };

  protected perform() {
    return this.change(skillPublish, {
      files: readSkillFolder(this.args.dir),
      turn_writes_on: this.flags.writes,
    });
  }
}

import { Flags } from "@oclif/core";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { comparisonText } from "../../lib/cli/text/skill.ts";
import { diffSkill } from "../../lib/client/skill-diff.ts";

export default class SkillsDiff extends OutturnCommand<typeof SkillsDiff> {
  static override summary = "Show what a folder would change, or what a version did";
  static override examples = [
    "outturn skills diff ./billing",
    "outturn skills diff billing",
    "outturn skills diff billing --from 1 --to 4",
  ];
  static override args = {
    skill: requiredArg("A skill's folder, builtin:NAME, or a published skill's name"),
  };
  static override flags = {
    from: Flags.integer({
      description: "The version to compare with; by default the one before",
      min: 1,
      helpValue: "N",
    }),
    to: Flags.integer({ description: "The version to show; by default the latest", min: 1, helpValue: "N" }),
  };

  protected async perform() {
    const { name, from, to, safety, diff, loosens } = await diffSkill(
      await this.operator.api(),
      this.args.skill,
      this.flags,
    );
    return { json: { name, from, to, loosens, safety, diff }, text: comparisonText(safety, diff) };
  }
}

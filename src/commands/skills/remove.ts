import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { skillRemove } from "../../lib/protocol/kinds/skills.ts";

export default class SkillsRemove extends ChangeCommand<typeof SkillsRemove> {
  static override summary = "Remove a skill";
  static override examples = ["outturn skills remove billing"];
  static override args = { name: requiredArg("The skill") };

  protected perform() {
    return this.change(skillRemove, this.args);
  }
}

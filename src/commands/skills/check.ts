import { plural } from "../../lib/base/text.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { operationColumns } from "../../lib/cli/text/skill.ts";
import { readSkillFolder } from "../../lib/files/skill-folder.ts";
import { parseSkill } from "../../lib/skills/parse.ts";
import { setProgressLabel } from "../../lib/terminal/progress.ts";
import { table } from "../../lib/terminal/table.ts";

export default class SkillsCheck extends OutturnCommand<typeof SkillsCheck> {
  static override summary = "Check a skill's folder, with no plane";
  static override examples = ["outturn skills check ./billing"];
  static override args = { dir: requiredArg("The skill's folder, or builtin:NAME") };

  protected async perform() {
    setProgressLabel("Reading the skill");
    const { name, hosts, tools, operations } = parseSkill(readSkillFolder(this.args.dir));
    const gates = operations.filter(({ gate }) => gate).length;
    const summary = done(
      `Skill ${name} is valid: ${plural(operations.length, "operation")}, ${plural(gates, "gate")}.`,
    );
    return {
      json: { ok: true, name, hosts, tools, operations: operations.length, gates },
      text: operations.length > 0 ? [...summary, "", ...table(operations, operationColumns)] : summary,
    };
  }
}

import { Flags } from "@oclif/core";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { operationColumns } from "../../lib/cli/text/skill.ts";
import { parseSkill } from "../../lib/skills/parse.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details, table } from "../../lib/terminal/table.ts";

export default class SkillsShow extends OutturnCommand<typeof SkillsShow> {
  static override summary = "Show a skill's operations and gates";
  static override examples = [
    "outturn skills show billing",
    "outturn skills show billing --version 2 --json",
  ];
  static override args = { name: requiredArg("The skill") };
  static override flags = {
    version: Flags.integer({ description: "An earlier version", min: 1, helpValue: "N" }),
  };

  protected async perform() {
    const skill = await this.call("GET /v1/skills/{name}", {
      params: this.args,
      query: { version: this.flags.version },
    });
    const { operations } = parseSkill(skill.files);
    const head = details({
      Name: skill.name,
      Version: `${skill.version} of ${skill.latest_version}, published ${relativeTime(skill.published_at)}`,
      Description: skill.description,
      Governs: [...skill.hosts, ...skill.tools],
      Writes: skill.writes,
    });
    return {
      json: skill,
      text: operations.length > 0 ? [...head, "", ...table(operations, operationColumns)] : head,
    };
  }
}

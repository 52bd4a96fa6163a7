import { Args } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { skillWritesOn } from "../../lib/protocol/kinds/approvals.ts";

export default class SkillsWrites extends ChangeCommand<typeof SkillsWrites> {
  static override summary = "Turn a skill's writes on or off";
  static override description =
    "Turning writes on needs a signature, and each write still needs an approval. Turning them off takes effect at once, with no prompt.";
  static override examples = ["outturn skills writes billing on", "outturn skills writes billing off"];
  static override args = {
    name: requiredArg("The skill"),
    state: Args.string({
      description: "on or off",
      options: ["on", "off"],
      required: true,
      ignoreStdin: true,
    }),
  };

  protected async perform() {
    const { name, state } = this.args;
    if (state === "on") return this.change(skillWritesOn, { name });
    if (Object.hasOwn(this.flags, "dry-run") || Object.hasOwn(this.flags, "propose"))
      throw new Refusal(
        "invalid_input",
        "Turning writes off has no card to show or propose. Leave that flag out.",
      );
    const skill = await this.call("POST /v1/skills/{name}/writes-off", { params: { name } });
    return {
      json: skill,
      text: done(`Writes are ${skill.changed ? "" : "already "}off for skill ${skill.name}.`),
    };
  }
}

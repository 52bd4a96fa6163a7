import { Args, Flags } from "@oclif/core";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { skillChat } from "../../lib/protocol/kinds/approvals.ts";

export default class SkillsConfirm extends ChangeCommand<typeof SkillsConfirm> {
  static override summary = "Choose whether reversible writes can be confirmed in the agent's chat";
  static override description =
    "An agent can forge a confirmation in chat, so these are capped in each turn. With watcher, the default, every approval is signed.";
  static override examples = [
    "outturn skills confirm notes chat --per-turn 3",
    "outturn skills confirm notes watcher",
  ];
  static override args = {
    name: requiredArg("The skill"),
    mode: Args.string({
      description: "chat or watcher",
      options: ["chat", "watcher"],
      required: true,
      ignoreStdin: true,
    }),
  };
  static override flags = {
    "per-turn": Flags.integer({
      description: "The most writes that chat passes in a turn",
      default: 5,
      min: 1,
      max: 100,
      helpValue: "N",
    }),
  };

  protected perform() {
    const { name, mode } = this.args;
    return this.change(skillChat, { name, per_turn: mode === "chat" ? this.flags["per-turn"] : 0 });
  }
}

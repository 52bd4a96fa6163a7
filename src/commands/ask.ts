import { Flags } from "@oclif/core";
import { Refusal } from "../lib/base/errors.ts";
import { LIMITS } from "../lib/base/limits.ts";
import { askOnce, converse, openConversation } from "../lib/cli/features/ask/ask.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { readUserText, STANDARD_INPUT } from "../lib/files/user-files.ts";
import { canPrompt } from "../lib/terminal/terminal.ts";

export default class Ask extends OutturnCommand<typeof Ask> {
  static override summary = "Ask the admin agent, which can read and propose";
  static override description =
    "With no question it is a conversation, and with - the question is standard input. " +
    "What the agent proposes comes to you as a card, and nothing changes unless you sign it.";
  static override usage = "ask [QUESTION] [--continue | --resume ID]";
  static override examples = [
    `outturn ask "the mail agent needn't ask before moving messages to spam"`,
    "outturn ask",
    `outturn ask --continue "make that 20 a day"`,
  ];
  static override strict = false;
  static override flags = {
    continue: Flags.boolean({ char: "c", description: "Go on with your last conversation" }),
    resume: Flags.string({
      description: "Go on with this transcript",
      helpValue: "ID",
      exclusive: ["continue"],
    }),
  };

  protected override showsProgress = () => false;

  protected async perform() {
    const { operator, flags } = this;
    const given = this.words.join(" ");
    const question = (
      given === STANDARD_INPUT ? await readUserText(given, LIMITS.apiBodyBytes) : given
    ).trim();
    if (question === "" && (given !== "" || flags.json || !canPrompt())) {
      throw new Refusal(
        "invalid_input",
        "Give a question, or - to read one from standard input. A conversation needs a terminal, and no --json.",
      );
    }
    const opened = await openConversation(operator, flags.continue ? "last" : flags.resume);
    return question === "" ? converse(operator, opened) : askOnce(operator, opened, question, flags.json);
  }
}

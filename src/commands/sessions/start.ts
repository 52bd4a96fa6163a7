import { Flags } from "@oclif/core";
import { startSession, turnOutcome } from "../../lib/cli/features/sessions.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";

export default class SessionsStart extends OutturnCommand<typeof SessionsStart> {
  static override summary = "Start a session, and print its turn token";
  static override description =
    "A management session needs your login. Any other needs a key of that agent, saved here or in OUTTURN_AGENT_KEY.";
  static override examples = [
    "outturn sessions start --agent admin",
    "outturn sessions start --agent mail --json",
  ];
  static override flags = {
    agent: Flags.string({
      description: "The agent to run; admin opens a management session",
      helpValue: "NAME",
      required: true,
    }),
  };

  protected async perform() {
    return turnOutcome(await startSession(this.operator, this.flags.agent));
  }
}

import { Flags } from "@oclif/core";
import { Refusal } from "../lib/base/errors.ts";
import { readName } from "../lib/cli/features/enforce-flags.ts";
import { openingFlags, openingsOf } from "../lib/cli/features/sandbox-flags.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { findAgentKey, gatewayClient, noAgentKey } from "../lib/client/agent-keys.ts";
import { preparedProgram } from "../lib/enforce/agents/prepared.ts";
import { reraiseSignal } from "../lib/enforce/run/child.ts";
import { runConfined } from "../lib/enforce/run/confined.ts";
import { runUnconfined } from "../lib/enforce/run/run.ts";

export default class Run extends OutturnCommand<typeof Run> {
  static override summary = "Run a command as an agent, in a sandbox whose only way out is the gateway";
  static override description =
    "The command can write to this folder, and cannot see the rest of your home or your secrets. It reaches the " +
    "hosts that the agent has rules for, with their credentials added. A freeze pauses it.";
  static override usage = "run [--agent NAME] [--write DIR] [--read DIR] [--env NAME] -- COMMAND...";
  static override examples = [
    "outturn run -- claude",
    "outturn run --agent coder --placeholder GH_TOKEN -- gh api user",
    "outturn run --agent coder --read ~/datasets -- python agent.py",
  ];
  static override strict = false;
  static override flags = {
    agent: Flags.string({
      description: "The agent to run it as. It may be left out for a program that `outturn setup` prepared.",
      helpValue: "NAME",
      parse: async (given) => readName(given),
    }),
    ...openingFlags,
    sandbox: Flags.boolean({
      description:
        "Confine the command. Turn this off only where the machine or container is itself the boundary.",
      default: true,
      allowNo: true,
    }),
  };

  protected override showsProgress = () => false;

  protected async perform() {
    const { profile, workspace, home } = this.operator;
    const prepared = preparedProgram(profile, workspace, this.words);
    const agent = this.flags.agent ?? prepared?.agent;
    if (!agent)
      throw new Refusal(
        "invalid_input",
        "Name the agent with --agent, or prepare the program with `outturn setup`.",
      );
    const key = findAgentKey(profile, workspace, agent);
    if (!key) throw noAgentKey(agent);
    const openings = openingsOf(this.flags);
    // The flags that a prepared program gets rely on the sandbox.
    const program = this.flags.sandbox ? prepared : undefined;
    const ending = await (this.flags.sandbox ? runConfined : runUnconfined)(gatewayClient(profile, key), {
      ...openings,
      agent,
      home,
      program,
      command: program?.command ?? this.words,
      env: [...openings.env, ...(prepared?.keepEnv ?? [])],
      placeholders: [...openings.placeholders, ...(prepared?.placeholders ?? [])],
    });
    reraiseSignal(ending);
    return { exit: ending.status };
  }
}

import { Flags } from "@oclif/core";
import type { AgentProgram } from "../../../enforce/agents/agent-program.ts";
import { claudeCode } from "../../../enforce/agents/claude-code/program.ts";
import { name as nameField, validate } from "../../../protocol/model/fields.ts";
import { OutturnCommand } from "../../framework/command.ts";
import { done } from "../../framework/outcome.ts";
import { SECRET_ADVICE } from "../credentials/read-secret.ts";
import { settingsFlag } from "../enforce-flags.ts";
import { SERVING_FLAGS } from "../host/instance-flags.ts";
import { LOGIN_FLAGS } from "../log-in.ts";
import { setUp } from "./set-up.ts";

export const setupFlags = ({ title, defaultAgent, providers }: AgentProgram) => ({
  name: Flags.string({ description: "Your name, to make a plane if there is none", helpValue: "NAME" }),
  agent: Flags.string({
    description: `The agent that ${title} runs as; at first, ${defaultAgent}`,
    helpValue: "NAME",
  }),
  settings: settingsFlag,
  provider: Flags.string({
    description: `Whose models it calls; at first, ${providers[0].name}`,
    options: providers.map(({ name }) => name),
  }),
  "model-key": Flags.boolean({
    description: "Seal the model's API key, in place of letting a sign-in through",
    allowNo: true,
  }),
  "model-key-file": Flags.string({
    description: "Seal the model's API key from this file",
    helpValue: "FILE",
    exclusive: ["model-key"],
  }),
  github: Flags.boolean({ description: "Seal a GitHub token for it; at first, yes", allowNo: true }),
  "from-file": Flags.string({ description: "Read the GitHub token from this file", helpValue: "FILE" }),
  service: Flags.boolean({
    description: "Write a service that starts the plane after a reboot",
    allowNo: true,
  }),
  port: SERVING_FLAGS.port,
  "gateway-port": SERVING_FLAGS["gateway-port"],
  ...LOGIN_FLAGS,
});

/** Prepares one agent program. */
export abstract class SetupCommand extends OutturnCommand<typeof SetupCommand & (new () => never)> {
  static override description =
    "It shows the agent, its skills and its rules on one card, and asks for your passphrase once. It does only " +
    "what is still missing and remembers your choices, so it is safe to run again.";
  static override flags = setupFlags(claudeCode);
  static override secretAdvice = SECRET_ADVICE;

  protected abstract readonly program: AgentProgram;

  protected async perform() {
    const agent = this.flags.agent && validate(nameField, this.flags.agent);
    const setup = await setUp(this.operator, this.program, { ...this.flags, agent });
    const { service, recovery_code } = setup;
    const toFinish = service
      ? ["", `Wrote ${service.path}. To start it, run:`, ...service.steps.map((step) => `  ${step}`)]
      : [];
    const code = recovery_code ? ["", "The recovery code is not shown again:", `  ${recovery_code}`] : [];
    const text = done(
      `${this.program.title} is set up as agent ${setup.agent}${setup.changed ? "." : " already. Nothing was changed."}`,
      ...toFinish,
      ...code,
      "",
      "Answer its requests in one terminal:",
      `  ${setup.watch_command}`,
      "Start it in another, in your project's folder:",
      `  ${setup.run_command}`,
    );
    return { json: setup, text };
  }
}

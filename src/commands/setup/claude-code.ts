import { Flags } from "@oclif/core";
import { SECRET_ADVICE } from "../../lib/cli/features/credentials/read-secret.ts";
import { settingsFlag } from "../../lib/cli/features/enforce-flags.ts";
import { SERVING_FLAGS } from "../../lib/cli/features/host/instance-flags.ts";
import { LOGIN_FLAGS } from "../../lib/cli/features/log-in.ts";
import { setUpClaudeCode } from "../../lib/cli/features/setup/claude-code.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { name as nameField, validate } from "../../lib/protocol/model/fields.ts";

export default class SetupClaudeCode extends OutturnCommand<typeof SetupClaudeCode> {
  static override summary = "Put Claude Code under Outturn, with a GitHub token that it never sees";
  static override description =
    "It asks for your passphrase once, and then asks you to confirm each card. It does only what is still missing, " +
    "so it is safe to run again.";
  static override examples = [
    "outturn setup claude-code --name ops",
    "outturn setup claude-code --no-github --settings .claude/settings.local.json",
    "outturn setup claude-code --passphrase-file pass.txt --from-file token.txt",
  ];
  static override flags = {
    name: Flags.string({ description: "Your name, to make a plane if there is none", helpValue: "NAME" }),
    agent: Flags.string({
      description: "The agent that Claude Code runs as",
      helpValue: "NAME",
      default: "coder",
    }),
    settings: settingsFlag,
    github: Flags.boolean({ description: "Seal a GitHub token for it", allowNo: true, default: true }),
    "from-file": Flags.string({ description: "Read the GitHub token from this file", helpValue: "FILE" }),
    service: Flags.boolean({
      description: "Write a service that starts the plane after a reboot",
      allowNo: true,
    }),
    port: SERVING_FLAGS.port,
    "gateway-port": SERVING_FLAGS["gateway-port"],
    ...LOGIN_FLAGS,
  };
  static override secretAdvice = SECRET_ADVICE;

  protected async perform() {
    const agent = validate(nameField, this.flags.agent);
    const setup = await setUpClaudeCode(this.operator, { ...this.flags, agent });
    const { service, recovery_code } = setup;
    const toFinish = service
      ? ["", `Wrote ${service.path}. To start it, run:`, ...service.steps.map((step) => `  ${step}`)]
      : [];
    const code = recovery_code ? ["", "The recovery code is not shown again:", `  ${recovery_code}`] : [];
    const text = done(
      `Claude Code is set up as agent ${agent}${setup.changed ? "." : " already. Nothing was changed."}`,
      ...toFinish,
      ...code,
      "",
      "Answer its requests in one terminal:",
      `  ${setup.watch_command}`,
      "Start it in another:",
      `  ${setup.run_command}`,
    );
    return { json: setup, text };
  }
}

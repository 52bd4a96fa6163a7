import { nameFlag, waitFlag } from "../../lib/cli/features/enforce-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import {
  authorizeToolUse,
  DEFAULT_HOOK_WAIT_MS,
  MAX_HOOK_WAIT_MS,
} from "../../lib/enforce/hook/claude-code.ts";
import { deny } from "../../lib/enforce/hook/deny.ts";
import { gatewayFor } from "../../lib/enforce/tool-gate.ts";

/** Claude Code lets the call through on any other status. */
const BLOCK = 2;

export default class HookClaudeCode extends OutturnCommand<typeof HookClaudeCode> {
  static override summary = "Decide one of Claude Code's tool calls, as its PreToolUse hook";
  static override description =
    "It prints nothing for a call that may go ahead. Any refusal or failure blocks the call, with status 2. " +
    "Set it up with `outturn hook install`.";
  static override examples = ["outturn hook claude-code --agent coder < event.json"];
  static override flags = {
    agent: nameFlag("The agent that Claude Code runs as"),
    wait: waitFlag(DEFAULT_HOOK_WAIT_MS, MAX_HOOK_WAIT_MS),
  };

  override run(): Promise<number> {
    // Set first, so that any exit before an allow blocks the call.
    process.exitCode = BLOCK;
    process.on("uncaughtException", () => process.exit(BLOCK));
    return super.run();
  }

  protected async perform() {
    const { agent, wait } = this.flags;
    const { profile, workspace, home } = this.operator;
    await authorizeToolUse(gatewayFor(profile, workspace, agent), home, agent, wait);
    return {};
  }

  protected override fail(error: unknown): number {
    deny(error);
    return BLOCK;
  }
}

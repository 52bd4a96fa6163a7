import { LIMITS } from "../../base/limits.ts";
import { deny } from "../../enforce/agents/deny.ts";
import {
  DEFAULT_HOOK_WAIT_MS,
  type HookProtocol,
  MAX_HOOK_WAIT_MS,
  readHookEvent,
} from "../../enforce/agents/hook-event.ts";
import { authorizeToolUse } from "../../enforce/hook/authorize.ts";
import { gatewayFor } from "../../enforce/tool-gate.ts";
import { readUserText, STANDARD_INPUT } from "../../files/user-files.ts";
import { print } from "../../terminal/terminal.ts";
import { OutturnCommand } from "../framework/command.ts";
import { nameFlag, waitFlag } from "./enforce-flags.ts";

/** An agent program lets the call through on any other status. */
const BLOCK = 2;

export const hookDescription = (program: string): string =>
  "It reads the event on standard input. Any refusal or failure blocks the call, with status 2. " +
  `Set it up with \`outturn hook install ${program}\`.`;

/** Decides one tool call of an agent program. */
export abstract class HookCommand extends OutturnCommand<typeof HookCommand & (new () => never)> {
  static override flags = {
    agent: nameFlag("The agent that the program runs as"),
    wait: waitFlag(DEFAULT_HOOK_WAIT_MS, MAX_HOOK_WAIT_MS),
  };

  protected abstract readonly protocol: HookProtocol;
  #event: string | undefined;

  override run(): Promise<number> {
    // Set first, so that any exit before an allow blocks the call.
    process.exitCode = BLOCK;
    process.on("uncaughtException", (error) => {
      try {
        this.fail(error);
      } finally {
        process.exit(BLOCK);
      }
    });
    return super.run();
  }

  protected async perform() {
    const { profile, workspace, home } = this.operator;
    const gateway = gatewayFor(profile, workspace, this.flags.agent);
    const input = await readUserText(STANDARD_INPUT, LIMITS.mcpMessageBytes);
    const { event, use } = readHookEvent(this.protocol, input);
    this.#event = event;
    // A sandbox holds no key, so there the hook speaks for whichever agent the run is.
    const agent = process.env.OUTTURN_SANDBOX ? undefined : this.flags.agent;
    const verdict = await authorizeToolUse(gateway, home, { agent, waitMs: this.flags.wait }, use);
    if (verdict === "allow" && this.protocol.allow) print([JSON.stringify(this.protocol.allow(event))]);
    return {};
  }

  protected override fail(error: unknown): number {
    deny(error, this.#event);
    return BLOCK;
  }
}

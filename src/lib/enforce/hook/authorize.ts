import { resolve } from "node:path";
import { Refusal } from "../../base/errors.ts";
import type { ApiClient } from "../../client/api-client.ts";
import type { Home } from "../../client/home.ts";
import { ToolGate } from "../tool-gate.ts";
import { inspectToolCall } from "./inspect.ts";

/** One tool call, under the agent program's own names for the tool and its arguments. */
export interface ToolUse {
  /** The agent program's id for its session. */
  session: string;
  /** Where the tool runs. */
  cwd: string;
  /** Where the agent program was started. The default is `cwd`. */
  projectFolder?: string | undefined;
  tool: string;
  /** As JSON text, so that every digit reaches the card. */
  arguments: string;
}

/**
 * Decides a tool call. Whatever it throws must block the call. "allow" is for what a person signed or
 * the sandbox holds, so the agent program need not ask again.
 */
export async function authorizeToolUse(
  gateway: ApiClient,
  home: Home,
  { agent, waitMs }: { agent: string | undefined; waitMs: number },
  use: ToolUse,
): Promise<"allow" | "no-opinion"> {
  const { session, tool } = use;
  const gate = new ToolGate(gateway, { agent, session });
  const cwd = resolve(use.cwd);
  const describe = async () => {
    const call = { tool, input: JSON.parse(use.arguments), cwd, project: resolve(use.projectFolder ?? cwd) };
    const { findings, denial } = await inspectToolCall(home, call);
    if (denial && (await gate.reportDenied(tool, denial.path)) === "denied")
      throw new Refusal("forbidden", denial.reason);
    return { tool, arguments: use.arguments, via: "hook" as const, findings };
  };
  const { kind, sandboxed } = await gate.authorize(describe, { waitMs });
  return kind === "write" || sandboxed === true ? "allow" : "no-opinion";
}

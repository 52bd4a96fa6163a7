import { resolve } from "node:path";
import { Refusal } from "../../base/errors.ts";
import { parseExactJson, stringifyExactJson, unquoted } from "../../base/exact-json.ts";
import { LIMITS } from "../../base/limits.ts";
import { MINUTE } from "../../base/time.ts";
import type { ApiClient } from "../../client/api-client.ts";
import type { Home } from "../../client/home.ts";
import { readUserText, STANDARD_INPUT } from "../../files/user-files.ts";
import { ToolGate } from "../tool-gate.ts";
import { ProtectedPaths } from "./protected-paths.ts";
import { pathsOfToolCall } from "./tool-paths.ts";

export const DEFAULT_HOOK_WAIT_MS = 5 * MINUTE;

/** Claude Code lets a call through when its hook outlasts ten minutes. */
export const MAX_HOOK_WAIT_MS = 9 * MINUTE;

function readEvent(text: string) {
  const event = parseExactJson(text, { lenient: true });
  const member = (key: string) => (event instanceof Map ? event.get(key) : undefined);
  const [name, session, tool, cwd = ""] = ["hook_event_name", "session_id", "tool_name", "cwd"].map((key) => {
    const value = member(key);
    return typeof value === "string" && value.startsWith('"') ? unquoted(value) : undefined;
  });
  const given = member("tool_input");
  if (name !== "PreToolUse" || !session || !tool || !(given instanceof Map)) {
    throw new Refusal(
      "invalid_input",
      "The hook's input is not a PreToolUse event with session_id, tool_name and tool_input. " +
        "Set the hook up with `outturn hook install`.",
    );
  }
  return {
    session,
    cwd: resolve(cwd),
    call: { tool, arguments: stringifyExactJson(given), via: "hook" as const },
  };
}

/** Resolves if the tool call on standard input may go ahead. Whatever it throws must block the call. */
export async function authorizeToolUse(
  gateway: ApiClient,
  home: Home,
  agent: string,
  waitMs: number,
): Promise<void> {
  const { session, cwd, call } = readEvent(await readUserText(STANDARD_INPUT, LIMITS.mcpMessageBytes));
  const gate = new ToolGate(gateway, { agent, session });
  const protectedPaths = new ProtectedPaths(home);
  for (const use of await pathsOfToolCall(call.tool, JSON.parse(call.arguments), cwd)) {
    const denial = protectedPaths.denialOf(use);
    if (!denial) continue;
    await gate.reportDenied(call.tool, denial.path);
    throw new Refusal("forbidden", denial.reason);
  }
  await gate.authorize(() => call, { waitMs });
}

import { resolve } from "node:path";
import { Refusal } from "../../base/errors.ts";
import { parseExactJson, stringifyExactJson, unquoted } from "../../base/exact-json.ts";
import { MINUTE } from "../../base/time.ts";
import type { ToolUse } from "../hook/authorize.ts";

export const DEFAULT_HOOK_WAIT_MS = 5 * MINUTE;

/** Claude Code lets a call through when its hook outlasts ten minutes. */
export const MAX_HOOK_WAIT_MS = 9 * MINUTE;

/** Gives the text at a path of keys in an event, if there is text there. */
export type EventText = (...keys: string[]) => string | undefined;

/** How an agent program speaks to its hook. It is apart from `AgentProgram`, so that a hook starts quickly. */
export interface HookProtocol {
  /** The word after `outturn hook`. */
  name: string;
  /** The values of `hook_event_name` that announce a tool call. */
  events: string[];
  /** What this program's event adds to the fields that all have, or says otherwise. */
  details(text: EventText): Partial<ToolUse>;
  /** The answer that skips the program's own prompt, if it has one. */
  allow?(event: string): object;
}

/** The name under which skills and the MCP proxy know a server's tool. */
export const mcpToolName = (server: string, tool: string): string =>
  `mcp__${server}__${tool}`.replace(/[^\w-]/g, "_");

export function readHookEvent(protocol: HookProtocol, input: string): { event: string; use: ToolUse } {
  const parsed = parseExactJson(input, { lenient: true });
  const member = (...keys: string[]) =>
    keys.reduce((value, key) => (value instanceof Map ? value.get(key) : undefined), parsed);
  const text: EventText = (...keys) => {
    const value = member(...keys);
    return typeof value === "string" && value.startsWith('"') ? unquoted(value) : undefined;
  };
  const [event = "", session, tool] = [text("hook_event_name"), text("session_id"), text("tool_name")];
  const given = member("tool_input");
  if (!protocol.events.includes(event) || !session || !tool || !(given instanceof Map)) {
    throw new Refusal(
      "invalid_input",
      `The hook's input is not a ${protocol.events[0]} event with session_id, tool_name and tool_input. ` +
        "Set the hook up with `outturn hook install PROGRAM`, since each agent program has its own.",
    );
  }
  const use = { session, cwd: resolve(text("cwd") ?? ""), tool, arguments: stringifyExactJson(given) };
  return { event, use: { ...use, ...protocol.details(text) } };
}

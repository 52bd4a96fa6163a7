import type { ToolCallToCheck } from "../tool-gate.ts";
import { writeJson } from "./json.ts";
import type { Message } from "./messages.ts";

/** These do nothing but set a connection up or stop work. A list of tools is checked on its way back. */
const UNCHECKED_METHODS = new Set(["initialize", "ping", "server/discover", "tasks/cancel", "tools/list"]);

/** MCP's own methods that only read, or that follow a call which was allowed. */
const READ_ONLY_METHODS = new Set([
  "completion/complete",
  "logging/setLevel",
  "prompts/get",
  "prompts/list",
  "resources/list",
  "resources/read",
  "resources/subscribe",
  "resources/templates/list",
  "resources/unsubscribe",
  "subscriptions/listen",
  "tasks/get",
  "tasks/list",
  "tasks/result",
  "tasks/update",
]);

export const isUnchecked = ({ method = "" }: Message): boolean => UNCHECKED_METHODS.has(method);

/** Describes a request that is not a tool call for the plane. An unknown method could do anything. */
export function describeMethod(skill: string, { method = "", params }: Message): ToolCallToCheck {
  const given = writeJson({ ...params, _meta: undefined });
  if (READ_ONLY_METHODS.has(method))
    return { tool: `mcp:${skill}:${method}`, arguments: given, via: "proxy" };
  // Without `via`, it is refused where no skill governs it.
  return { tool: `mcp__${skill}__method:${method}`, arguments: given };
}

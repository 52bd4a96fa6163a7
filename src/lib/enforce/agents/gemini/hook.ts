import { type HookProtocol, mcpToolName } from "../hook-event.ts";

export const geminiHook: HookProtocol = {
  name: "gemini",
  events: ["BeforeTool"],
  details(text) {
    const [server, tool] = [text("mcp_context", "server_name"), text("mcp_context", "tool_name")];
    return server && tool ? { tool: mcpToolName(server, tool) } : {};
  },
  allow: () => ({ decision: "allow" }),
};

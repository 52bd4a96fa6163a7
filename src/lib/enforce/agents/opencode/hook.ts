import { type HookProtocol, mcpToolName } from "../hook-event.ts";

/** The event comes from Outturn's own plugin, which reads only the exit status and the reason. */
export const opencodeHook: HookProtocol = {
  name: "opencode",
  events: ["tool.execute.before"],
  details(text) {
    const [server, tool = ""] = [text("mcp_server"), text("tool_name")];
    // Codex has a tool of this name, and a tool can belong to only one skill.
    if (tool === "apply_patch") return { tool: "patch" };
    return server ? { tool: mcpToolName(server, tool.slice(server.length + 1)) } : {};
  },
};

import type { HookProtocol } from "../hook-event.ts";

/** Codex takes an `allow` for a failure of the hook, so there is none. */
export const codexHook: HookProtocol = {
  name: "codex",
  events: ["PreToolUse"],
  details: (text) => ({
    // The event's `cwd` is the model's choice. The hook itself is started in the session's folder.
    projectFolder: process.cwd(),
    // Codex reports its shell under Claude Code's name, and a tool can belong to only one skill.
    ...(text("tool_name") === "Bash" && { tool: "exec_command" }),
  }),
};

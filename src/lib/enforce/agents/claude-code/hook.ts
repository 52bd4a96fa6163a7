import type { HookProtocol } from "../hook-event.ts";

export const claudeCodeHook: HookProtocol = {
  name: "claude-code",
  // The second is for the shell lines in a skill, which run without a tool call.
  events: ["PreToolUse", "PreSkillShellCommand"],
  details: (text) => ({ projectFolder: text("session_root_dir") ?? process.env.CLAUDE_PROJECT_DIR }),
  allow: (hookEventName) => ({ hookSpecificOutput: { hookEventName, permissionDecision: "allow" } }),
};

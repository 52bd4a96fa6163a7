import { inert, inertJson } from "../../terminal/safe-text.ts";
import { print, printToStderr } from "../../terminal/terminal.ts";
import { blockedMessage } from "../blocked-message.ts";

/** Claude Code reads no more than 10,000 characters of a reason. */
const MAX_REASON_LENGTH = 4000;

/**
 * Says no in every program's terms at once, because programs import each other's hooks. Gemini CLI, for
 * one, runs the tool if the JSON has no `decision`, whatever the exit status.
 */
export function deny(error: unknown, event = "PreToolUse"): void {
  const reason = blockedMessage(error).slice(0, MAX_REASON_LENGTH);
  const hookSpecificOutput = {
    hookEventName: event,
    permissionDecision: "deny",
    permissionDecisionReason: reason,
  };
  print([inertJson({ decision: "block", reason, hookSpecificOutput })]);
  printToStderr([inert(reason)]);
}

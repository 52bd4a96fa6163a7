import { inert, inertJson } from "../../terminal/safe-text.ts";
import { print, printToStderr } from "../../terminal/terminal.ts";
import { blockedMessage } from "../blocked-message.ts";

/** Claude Code reads no more than 10,000 characters of a reason. */
const MAX_REASON_LENGTH = 4000;

export function deny(error: unknown): void {
  const reason = blockedMessage(error).slice(0, MAX_REASON_LENGTH);
  const decision = { permissionDecision: "deny", permissionDecisionReason: reason };
  print([inertJson({ hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } })]);
  printToStderr([inert(reason)]);
}

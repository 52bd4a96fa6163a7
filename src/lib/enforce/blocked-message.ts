import { messageOf, Refusal } from "../base/errors.ts";
import { redactText } from "../redact/text.ts";

/** The message that a model gets for a call that did not run. */
export function blockedMessage(error: unknown): string {
  const { code, message, details } =
    error instanceof Refusal ? error : new Refusal("failed", messageOf(error));
  if (code !== "approval_required") return redactText(`Outturn blocked this call (${code}). ${message}`);
  // Neither the hook nor the proxy can carry a chat echo, which the plane's own message may offer.
  return (
    `Outturn: request ${details.approval} is still pending (approval_required), and nothing was done. ` +
    "A person answers it with `outturn approvals watch`. Tell them, and then repeat the identical call."
  );
}

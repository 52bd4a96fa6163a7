import { Redactor } from "./redactor.ts";
import { redactUrlPaths } from "./url-paths.ts";

export { REDACTED } from "./scanner.ts";

const exact = new Redactor();
const strict = new Redactor([], "strict");

/** Hides only what is a secret. For text that an agent or a person works with. */
export const redactText = (text: string): string => exact.text(text);

/** Also hides what might be a secret. For the audit log, webhooks, summaries and other stored text. */
export const redactForRecord = (text: string): string => redactUrlPaths(strict.text(text));

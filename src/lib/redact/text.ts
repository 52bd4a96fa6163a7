import { Redactor } from "./redactor.ts";
import { redactUrlPaths } from "./url-paths.ts";

export { REDACTED } from "./scanner.ts";

const exact = new Redactor();
const strict = new Redactor([], "strict");

/** Hides only what is a secret. For text that an agent or a person works with. */
export const redactText = (text: string): string => exact.text(text);

/** Also hides what might be a secret. For conversations, which are stored and sent to a model's provider. */
export const redactStrictly = (text: string): string => strict.text(text);

/** Also hides what might be a token in a URL's path. For the audit log, webhooks and summaries. */
export const redactForRecord = (text: string): string => redactUrlPaths(redactStrictly(text));

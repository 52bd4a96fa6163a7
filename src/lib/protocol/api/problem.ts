import { STATUS_CODES } from "node:http";
import { Refusal } from "../../base/errors.ts";

/** Turns an unexpected error into a refusal. Its message could hold a secret, so it goes only to the log. */
export const asRefusal = (error: unknown): Refusal =>
  error instanceof Refusal
    ? error
    : new Refusal("failed", "The plane hit a fault, and allowed nothing. Its log has more.");

/** A refusal as an RFC 9457 problem. */
export const problemOf = ({ code, status, message, details }: Refusal) => ({
  ...details,
  type: `urn:outturn:error:${code}`,
  title: STATUS_CODES[status],
  status,
  code,
  detail: message,
});

export const PROBLEM_TYPE = "application/problem+json";

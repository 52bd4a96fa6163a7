import { Refusal } from "../base/errors.ts";
import { isHarmlessString, isSecretKey, isSecretNumber } from "./keys.ts";
import { REDACTED } from "./scanner.ts";

/** Well short of the call stack, and far past any honest document. */
const MAX_DEPTH = 500;

/**
 * A copy of a parsed JSON value with `redact` applied to its text. A member with a secret-like key is hidden
 * whole, unless `isSecret` says otherwise.
 */
export function redactTree(
  root: unknown,
  redact: (text: string) => string,
  isSecret: (key: string, value: string) => boolean = () => true,
): unknown {
  function visit(value: unknown, secretKey: string | undefined, depth: number): unknown {
    if (typeof value === "string") {
      const isHidden =
        secretKey !== undefined && !isHarmlessString(secretKey, value) && isSecret(secretKey, value);
      return isHidden ? REDACTED : redact(value);
    }
    if (typeof value === "number" || typeof value === "bigint" || JSON.isRawJSON(value)) {
      const digits = JSON.isRawJSON(value) ? value.rawJSON : String(value);
      const isHidden =
        secretKey !== undefined && isSecretNumber(secretKey, digits) && isSecret(secretKey, digits);
      return isHidden || redact(digits) !== digits ? REDACTED : value;
    }
    if (typeof value !== "object" || value === null || value instanceof Date) return value;
    if (depth > MAX_DEPTH)
      throw new Refusal("too_large", `The value is nested more than ${MAX_DEPTH} levels deep.`);
    if (Array.isArray(value)) return value.map((element) => visit(element, secretKey, depth + 1));
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => {
        const isModelToken = key === "token" && "logprob" in value;
        return [redact(key), visit(member, isSecretKey(key) && !isModelToken ? key : undefined, depth + 1)];
      }),
    );
  }
  return visit(root, undefined, 0);
}

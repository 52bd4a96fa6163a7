import { parseExactJson } from "../../base/exact-json.ts";
import { requireWithinLimits } from "../../base/json-limits.ts";

const keepDigits = (_key: string, value: unknown, context?: { source?: string }): unknown =>
  typeof value === "number" && context?.source && context.source !== String(value)
    ? JSON.rawJSON(context.source)
    : value;

/** Like JSON.parse, but a number that a double would change keeps its digits. Undefined if not JSON. */
export function readJson(text: string, { lenient = false } = {}): unknown {
  if (lenient) requireWithinLimits(text, "The JSON", Number.POSITIVE_INFINITY);
  else if (parseExactJson(text) === undefined) return undefined;
  try {
    const value = JSON.parse(text);
    // A reviver is ten times slower, and most messages come out the same without one.
    return JSON.stringify(value) === text ? value : JSON.parse(text, keepDigits);
  } catch {
    return undefined;
  }
}

/** Like JSON.stringify, but the result is always text. */
export const writeJson = (value: unknown): string => JSON.stringify(value ?? null);

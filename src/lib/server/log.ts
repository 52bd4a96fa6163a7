import { SECOND } from "../base/time.ts";

/** One JSON line an event, on standard error. Fields never hold a header, a body or a token. */
export function log(
  level: "info" | "warn" | "error",
  event: string,
  fields: Record<string, unknown> = {},
): void {
  process.stderr.write(`${JSON.stringify({ at: new Date().toISOString(), level, event, ...fields })}\n`);
}

/** An outage fails every request, so errors are rate-limited to keep the log from filling the disk. */
const MAX_ERRORS_PER_PERIOD = 10;
const PERIOD_MS = 10 * SECOND;

let faults = 0;

function endPeriod(): void {
  if (faults > MAX_ERRORS_PER_PERIOD)
    log("error", "faults.omitted", { count: faults - MAX_ERRORS_PER_PERIOD });
  faults = 0;
}

export function logError(error: unknown): void {
  faults += 1;
  if (faults === 1) setTimeout(endPeriod, PERIOD_MS).unref();
  if (faults <= MAX_ERRORS_PER_PERIOD)
    log("error", "fault", { error: error instanceof Error ? error.stack : String(error) });
}

import { once } from "node:events";
import type { ApiClient } from "../../../client/api-client.ts";
import { followAuditLog } from "../../../client/events.ts";
import { redactText } from "../../../redact/text.ts";
import { pad } from "../../../terminal/layout.ts";
import { inert, inertJson } from "../../../terminal/safe-text.ts";
import { note, print } from "../../../terminal/terminal.ts";
import type { Outcome } from "../../framework/outcome.ts";
import { entryColumns } from "./columns.ts";
import type { auditFilter } from "./filter.ts";

type Filter = ReturnType<typeof auditFilter>;

interface TailFlags {
  lines?: number | undefined;
  after?: number | undefined;
  json: boolean;
}

const DEFAULT_LINES = 10;

/** Rows that have yet to come cannot be measured. */
const WIDTHS = [6, 14, 20, 20];

const lineOf = (entry: Parameters<(typeof entryColumns)[string]>[0]): string =>
  Object.values(entryColumns)
    .map((cell, index) => pad(inert(redactText(String(cell(entry) || "-"))), WIDTHS[index] ?? 0))
    .join("  ");

/** The entry that the tail starts after. */
async function startOf(api: ApiClient, filter: Filter, { lines }: TailFlags): Promise<number> {
  const { seq: end } = await api.call("GET /v1/audit/checkpoint");
  if (lines === undefined && filter.since !== undefined) return 0;
  if (lines === 0) return end;
  const { items } = await api.call("GET /v1/audit", { query: { ...filter, limit: lines ?? DEFAULT_LINES } });
  return Math.min(end, (items.at(-1)?.seq ?? Number.POSITIVE_INFINITY) - 1);
}

export async function tailAuditLog(api: ApiClient, filter: Filter, flags: TailFlags): Promise<Outcome> {
  // Asked in any case, so that a plane that is not there at the start is an error and not a wait.
  const start = await startOf(api, filter, flags);
  let wasConnected = true;
  const onConnection = (connected: boolean) => {
    if (connected !== wasConnected)
      note(connected ? "The plane is back." : "The plane is not answering. Waiting for it.");
    wasConnected = connected;
  };
  for await (const entries of followAuditLog(api, { ...filter, after: flags.after ?? start }, onConnection)) {
    print(entries.map((entry) => (flags.json ? inertJson(entry) : lineOf(entry))));
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  }
  return {};
}

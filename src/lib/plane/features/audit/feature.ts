import { Refusal } from "../../../base/errors.ts";
import { auditApi } from "../../../protocol/api/audit.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { entryOf, headOf, signCheckpoint } from "./entries.ts";
import { newestEntries } from "./search.ts";
import { exportChain, followEntries } from "./streams.ts";

const { reads } = routesOf(auditApi);

const auditors = apiCallers("audit:read");

function entryNumber(text: string, what: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new Refusal("invalid_input", `${what} must be the number of an entry.`);
  return Number(text);
}

export const audit: Feature = {
  routes: [
    reads("GET /v1/audit", auditors, async (reader, { caller, query }) => {
      const before = query.cursor === undefined ? undefined : entryNumber(query.cursor, "cursor");
      const rows = await newestEntries(reader, caller, query, { before, limit: query.limit + 1 });
      const items = rows.slice(0, query.limit).map(entryOf);
      return { items, next: rows.length > items.length ? String(items.at(-1)?.seq) : null };
    }),

    reads("GET /v1/audit/export", auditors, (reader, { plane, caller }) =>
      exportChain(plane, reader, caller),
    ),

    reads("GET /v1/audit/checkpoint", auditors, (reader, { plane }) => signCheckpoint(plane, reader)),

    reads("GET /v1/events", auditors, async (reader, { plane, reauthenticate, query, headers }) => {
      const resumed = headers["last-event-id"]?.toString();
      const after = resumed
        ? entryNumber(resumed, "Last-Event-ID")
        : (query.after ?? (await headOf(reader)).seq);
      return followEntries(plane, reauthenticate, query, after);
    }),
  ],
};

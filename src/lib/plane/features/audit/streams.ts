import { SECOND } from "../../../base/time.ts";
import type { AuditFilter } from "../../../protocol/api/audit.ts";
import { blocksIn, entriesOf, lastSummarizedEntry } from "../../../store/audit-blocks.ts";
import type { AuditRow } from "../../../store/tables/audit.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import { readableBy } from "../../auth/visibility.ts";
import type { Plane } from "../../plane.ts";
import type { StreamedReply } from "../../routing/route.ts";
import { asExport, chainPages, PAGE_SIZE } from "./chain-pages.ts";
import { entryOf, headOf, hiddenEntryOf, signCheckpoint } from "./entries.ts";
import { findEntries, periodOf } from "./search.ts";

const HEARTBEAT_MS = 15 * SECOND;

/** The whole chain up to where it ends now, with the bodies that the caller may read. */
export async function exportChain(plane: Plane, reader: Reader, caller: Caller): Promise<StreamedReply> {
  const workspaces = await reader.db.selectFrom("workspaces").select("id").execute();
  const readable = new Set(
    readableBy(
      caller,
      workspaces.map(({ id }) => id),
    ),
  );
  const { seq: end, checkpoint } = await signCheckpoint(plane, reader);

  const view = (row: AuditRow) => (readable.has(row.visible_to) ? entryOf(row) : hiddenEntryOf(row));
  return () => asExport(chainPages(reader, [1, end], view), checkpoint);
}

/** An entry up to which a filter's period has none. */
async function lastBefore(reader: Reader, filter: AuditFilter): Promise<number> {
  const through = await lastSummarizedEntry(reader);
  const first = await blocksIn(reader, periodOf(filter)).limit(1).executeTakeFirst();
  return first ? entriesOf(first.number)[0] - 1 : through;
}

const lastEntry = async (reader: Reader) => [String((await headOf(reader)).seq)];

/** New entries as server-sent events, for as long as the caller may still read them. */
export function followEntries(
  plane: Plane,
  reauthenticate: () => Promise<Caller>,
  filter: AuditFilter,
  after: number,
): StreamedReply {
  return async function* (gone) {
    let [seen, spokeAt] = [after, Date.now()];
    if (filter.since) seen = Math.max(seen, await lastBefore(plane.store.reader(), filter));
    yield `id: ${seen}\n\n`;
    while (!gone.aborted && !plane.closing.aborted) {
      const [caller, reader] = [await reauthenticate(), plane.store.reader()];
      const { seq: end } = await headOf(reader);
      const rows = await findEntries(reader, caller, filter, {
        first: seen + 1,
        last: end,
        order: "asc",
        limit: PAGE_SIZE,
      });
      const more = rows.length === PAGE_SIZE;
      seen = more ? (rows.at(-1)?.seq ?? end) : end;
      if (rows.length > 0 || Math.abs(reader.now - spokeAt) >= HEARTBEAT_MS / 2) {
        yield rows.map((row) => `id: ${row.seq}\ndata: ${JSON.stringify(entryOf(row))}\n\n`).join("") ||
          ":\n\n";
        spokeAt = reader.now;
      }
      if (!more) await plane.lookout.waitWhile(lastEntry, String(end), HEARTBEAT_MS, () => gone.aborted);
    }
  };
}

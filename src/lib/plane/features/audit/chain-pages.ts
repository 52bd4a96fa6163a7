import type { Entry } from "../../../protocol/formats/audit-chain.ts";
import type { AuditRow } from "../../../store/tables/audit.ts";
import type { Reader } from "../../../store/transaction.ts";
import { archivedEntries } from "./archived-links.ts";
import { rowsBetween } from "./rows-between.ts";

export const PAGE_SIZE = 500;

/** The chain from `first` to `end`, a page at a time. An archived entry keeps its place, without its body. */
export async function* chainPages(
  reader: Reader,
  [first, end]: [first: number, end: number],
  view: (row: AuditRow) => Entry,
): AsyncGenerator<Entry[]> {
  const lastFrom = (from: number) => Math.min(from + PAGE_SIZE - 1, end);
  const read = (from: number) => rowsBetween(reader, from, lastFrom(from));
  let ahead: Promise<AuditRow[]> | undefined;
  for (let from = first; from <= end; from += PAGE_SIZE) {
    const to = lastFrom(from);
    const rows = await (ahead ?? read(from));
    if (to < end) {
      // A database server finds the next page while this one is written. The reader may never come back for it.
      ahead = read(to + 1);
      ahead.catch(() => {});
    }
    let entries = rows.map(view);
    if (rows.length <= to - from) {
      const all = [...(await archivedEntries(reader, from, to)), ...entries];
      entries = [...new Map(all.map((entry) => [entry.seq, entry])).values()].sort((a, b) => a.seq - b.seq);
    }
    if (entries.length === 0) return;
    yield entries;
  }
}

/** JSON Lines, with the checkpoint on the last. */
export async function* asExport(pages: AsyncIterable<Entry[]>, checkpoint: string): AsyncGenerator<string> {
  let last: string | undefined;
  for await (const entries of pages) {
    let lines = "";
    for (const entry of entries) {
      if (last) lines += `${last}\n`;
      last = JSON.stringify(entry);
    }
    yield lines;
  }
  if (last) yield `${last.slice(0, -1)},"checkpoint":${JSON.stringify(checkpoint)}}\n`;
}

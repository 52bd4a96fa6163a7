import { deflateSync, inflateSync } from "node:zlib";
import { digestOf, type Entry, linkHash } from "../../../protocol/formats/audit-chain.ts";
import type { ArchivedLinksRow } from "../../../store/tables/audit.ts";
import type { Reader } from "../../../store/transaction.ts";

type Link = [at: string, type: string, digest: string];

/** `entries` follow one another, and the entry whose hash is `previous`. */
export function packLinks(previous: string, entries: Entry[]): ArchivedLinksRow {
  const links = entries.map((entry): Link => [entry.at, entry.type, digestOf(entry) ?? ""]);
  return {
    first_seq: entries[0]?.seq ?? 0,
    last_seq: entries.at(-1)?.seq ?? 0,
    previous,
    links: deflateSync(JSON.stringify(links)).toString("base64"),
  };
}

function unpackLinks({ first_seq, previous, links }: ArchivedLinksRow): Entry[] {
  let hash = previous;
  try {
    const unpacked: Link[] = JSON.parse(inflateSync(Buffer.from(links, "base64")).toString());
    return unpacked.map(([at, type, digest], index) => {
      const header = { seq: first_seq + index, at, type };
      hash = linkHash(hash, header, digest);
      return { ...header, digest, hash };
    });
  } catch {
    // They are then missing, and a check of the chain says where.
    return [];
  }
}

/** The archived entries from `first` to `last`, each as a reader who may not see its body gets it. */
export async function archivedEntries(reader: Reader, first: number, last: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (let next = first; next <= last; ) {
    const run = await reader.db
      .selectFrom("archived_links")
      .selectAll()
      .where("last_seq", ">=", next)
      .orderBy("last_seq")
      .limit(1)
      .executeTakeFirst();
    if (!run) break;
    entries.push(...unpackLinks(run).filter(({ seq }) => seq >= next && seq <= last));
    next = run.last_seq + 1;
  }
  return entries;
}

/** Zero if nothing was ever archived. */
export async function archivedThrough(reader: Reader): Promise<number> {
  const { last } = await reader.db
    .selectFrom("archived_links")
    .select(({ fn }) => fn.max<number | null>("last_seq").as("last"))
    .executeTakeFirstOrThrow();
  return last ?? 0;
}

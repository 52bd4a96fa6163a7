import { sql } from "kysely";
import { summarizeBlock } from "./audit-blocks.ts";
import type { Reader, Tx } from "./transaction.ts";

/**
 * Entries are indexed by agent, person and session this many at a time. Indexing each as it is made
 * would write a page for every agent in every commit, which doubles what a commit costs.
 */
export const INDEX_BATCH_SIZE = 2048;

/** The last entry that is in `entry_names`. A search reads those after it one by one. */
export async function lastIndexedEntry({ db }: Reader): Promise<number> {
  const last = await db
    .selectFrom("entry_names")
    .select("entry")
    .orderBy("entry", "desc")
    .limit(1)
    .executeTakeFirst();
  return last?.entry ?? 0;
}

/** Indexes names and summarizes blocks. It does up to two rounds of each, to catch up after a missed run. */
export async function indexNames(tx: Tx): Promise<void> {
  if (tx.isLowOnDisk) return;
  const entries = tx.db
    .selectFrom("audit")
    .select(["seq", "agent", "person", sql`substr(session, 29)`.as("session")])
    .where("seq", ">", await lastIndexedEntry(tx))
    .orderBy("seq")
    .limit(2 * INDEX_BATCH_SIZE);
  await tx.db
    .insertInto("entry_names")
    .columns(["entry", "agent_name", "person_name", "short_session"])
    .expression(entries)
    .execute();
  if (await summarizeBlock(tx)) await summarizeBlock(tx);
}

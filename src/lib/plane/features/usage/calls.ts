import {
  blockOf,
  blocksIn,
  callsIn,
  type EntryRange,
  entriesOf,
  lastSummarizedEntry,
} from "../../../store/audit-blocks.ts";
import type { Reader } from "../../../store/transaction.ts";
import { archivedThrough } from "../audit/archived-links.ts";
import { headOf } from "../audit/entries.ts";

const BLOCKS_PER_QUERY = 32;

/** The blocks whose stored counts are wholly of the period, and those whose entries must be read. */
async function blocksSince(reader: Reader, since: number) {
  const [through, archived] = [await lastSummarizedEntry(reader), await archivedThrough(reader)];
  const touched = blocksIn(reader, { since, until: Number.MAX_SAFE_INTEGER });
  const whole: number[] = [];
  const partial: EntryRange[] = [];
  for (const { number, earliest } of await touched.where("number", "<=", blockOf(through)).execute()) {
    if (earliest >= since && number > blockOf(archived)) whole.push(number);
    else partial.push(entriesOf(number));
  }
  const newest = blockOf((await headOf(reader)).seq);
  for (let number = blockOf(through) + 1; number <= newest; number += 1) partial.push(entriesOf(number));
  return { whole, partial };
}

/** Each agent's allowed calls, counted from the audit log. */
export async function countCalls(reader: Reader, workspaceId: string, since: number, only?: string) {
  const whose = { visible_to: workspaceId, ...(only && { agent: only }) };
  const counts = new Map<string, { reads: number; writes: number }>();
  async function add(query: { execute(): Promise<{ agent: string; reads: number; writes: number }[]> }) {
    for (const { agent, reads, writes } of await reader.longRead(query)) {
      const own = counts.get(agent) ?? { reads: 0, writes: 0 };
      counts.set(agent, { reads: own.reads + reads, writes: own.writes + writes });
    }
  }

  const { whole, partial } = await blocksSince(reader, since);
  const stored = reader.db
    .selectFrom("stretch_calls")
    .select(({ fn }) => ["agent", fn.sum<number>("reads").as("reads"), fn.sum<number>("writes").as("writes")])
    .where(({ and }) => and(whose))
    .groupBy("agent");
  for (let start = 0; start < whole.length; start += BLOCKS_PER_QUERY)
    await add(stored.where("stretch", "in", whole.slice(start, start + BLOCKS_PER_QUERY)));
  for (const run of partial) {
    const entries = callsIn(reader, run).where("at", ">=", since);
    await add(entries.where(({ and }) => and(whose)));
  }
  return counts;
}

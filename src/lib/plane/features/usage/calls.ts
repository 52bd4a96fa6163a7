import {
  callsIn,
  entriesOf,
  type Run,
  stretchesIn,
  stretchOf,
  summedThrough,
} from "../../../store/stretches.ts";
import type { Reader } from "../../../store/transaction.ts";
import { archivedThrough } from "../audit/archived-links.ts";
import { headOf } from "../audit/entries.ts";

const STRETCHES_AT_ONCE = 32;

/** The blocks whose stored counts are wholly of the period, and those whose entries must be read. */
async function stretchesSince(reader: Reader, since: number) {
  const [through, archived] = [await summedThrough(reader), await archivedThrough(reader)];
  const touched = stretchesIn(reader, { since, until: Number.MAX_SAFE_INTEGER });
  const whole: number[] = [];
  const partial: Run[] = [];
  for (const { number, earliest } of await touched.where("number", "<=", stretchOf(through)).execute()) {
    if (earliest >= since && number > stretchOf(archived)) whole.push(number);
    else partial.push(entriesOf(number));
  }
  const newest = stretchOf((await headOf(reader)).seq);
  for (let number = stretchOf(through) + 1; number <= newest; number += 1) partial.push(entriesOf(number));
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

  const { whole, partial } = await stretchesSince(reader, since);
  const stored = reader.db
    .selectFrom("stretch_calls")
    .select(({ fn }) => ["agent", fn.sum<number>("reads").as("reads"), fn.sum<number>("writes").as("writes")])
    .where(({ and }) => and(whose))
    .groupBy("agent");
  for (let start = 0; start < whole.length; start += STRETCHES_AT_ONCE)
    await add(stored.where("stretch", "in", whole.slice(start, start + STRETCHES_AT_ONCE)));
  for (const run of partial) {
    const entries = callsIn(reader, run).where("at", ">=", since);
    await add(entries.where(({ and }) => and(whose)));
  }
  return counts;
}

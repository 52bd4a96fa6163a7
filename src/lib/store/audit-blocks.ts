import { sql } from "kysely";
import { CALL_TYPES } from "../protocol/model/audit-events.ts";
import type { Reader, Tx } from "./transaction.ts";

/**
 * The audit log is summarized in blocks of this many entries: each full block's earliest and latest time,
 * and each agent's calls. Clocks jump and differ, so the times of any two blocks may overlap.
 * The tables are `stretches` and `stretch_calls`.
 * Stored rows are numbered by this length, so it can never change.
 */
const BLOCK_SIZE = 2048;

export type EntryRange = [first: number, last: number];

export interface Period {
  since: number;
  until: number;
}

export const blockOf = (seq: number): number => Math.floor((seq - 1) / BLOCK_SIZE);

export const entriesOf = (stretch: number): EntryRange => [
  stretch * BLOCK_SIZE + 1,
  (stretch + 1) * BLOCK_SIZE,
];

const blocks = ({ db }: Reader) => db.selectFrom("stretches").select("number");

type BlockQuery = ReturnType<typeof blocks>;

/** -1 if there is none. */
const lastOf = async (some: BlockQuery): Promise<number> =>
  (await some.orderBy("number", "desc").limit(1).executeTakeFirst())?.number ?? -1;

/** The last entry that is summed up. Those after it are read one by one. */
export const lastSummarizedEntry = async (reader: Reader): Promise<number> =>
  entriesOf(await lastOf(blocks(reader)))[1];

const overlaps = ({ since, until }: Period) => sql<boolean>`(latest >= ${since} and earliest <= ${until})`;

/** The blocks that may hold entries of a period, oldest first. */
export const blocksIn = (reader: Reader, period: Period) =>
  blocks(reader).select("earliest").where(overlaps(period)).orderBy("number");

/** The ranges of entries, up to `end`, that may belong to a period, newest first. */
export async function* rangesOf(reader: Reader, period: Period, end: number): AsyncGenerator<EntryRange> {
  const through = await lastSummarizedEntry(reader);
  if (end > through) yield [through + 1, end];
  const upTo = (stretch: number) => blocks(reader).where("number", "<=", stretch);
  for (let gap = blockOf(Math.min(end, through)); gap >= 0; ) {
    const top = await lastOf(upTo(gap).where(overlaps(period)));
    if (top < 0) return;
    gap = await lastOf(upTo(top).where(({ not }) => not(overlaps(period))));
    yield [entriesOf(gap + 1)[0], Math.min(end, entriesOf(top)[1])];
  }
}

/** Each agent's calls that went ahead, counted from the entries themselves. */
export const callsIn = ({ db }: Reader, [first, last]: EntryRange) =>
  db
    .selectFrom("audit")
    .select(({ fn }) => [
      "visible_to",
      sql<string>`agent`.as("agent"),
      fn.countAll<number>().filterWhere("type", "in", CALL_TYPES.reads).as("reads"),
      fn.countAll<number>().filterWhere("type", "in", CALL_TYPES.writes).as("writes"),
    ])
    .where("type", "in", [...CALL_TYPES.reads, ...CALL_TYPES.writes])
    .where("agent", "is not", null)
    .where("seq", ">=", first)
    .where("seq", "<=", last)
    .groupBy(["agent", "visible_to"]);

/** Summarizes the next block if it is full, and says whether it was. */
export async function summarizeBlock(tx: Tx): Promise<boolean> {
  const after = (seq: number) =>
    tx.db.selectFrom("audit").select("seq").where("seq", ">", seq).orderBy("seq").limit(1).executeTakeFirst();
  const next = await after(await lastSummarizedEntry(tx));
  if (!next) return false;
  const stretch = blockOf(next.seq);
  const [first, last] = entriesOf(stretch);
  if (!(await after(last - 1))) return false;

  const number = sql<number>`cast(${stretch} as bigint)`.as("number");
  const times = tx.db
    .selectFrom("audit")
    .select(({ fn }) => [number, fn.min("at").as("earliest"), fn.max("at").as("latest")])
    .where("seq", ">=", first)
    .where("seq", "<=", last);
  await tx.db.insertInto("stretches").columns(["number", "earliest", "latest"]).expression(times).execute();
  await tx.db
    .insertInto("stretch_calls")
    .columns(["visible_to", "agent", "reads", "writes", "stretch"])
    .expression(callsIn(tx, [first, last]).select(number))
    .execute();
  return true;
}

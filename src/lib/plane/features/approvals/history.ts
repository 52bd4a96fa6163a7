import type { Reader } from "../../../store/transaction.ts";

/** Few enough that a freeze which arrives meanwhile waits only some milliseconds. */
const PAGE_SIZE = 2000;

/** A UUIDv7 starts with its time, so this text sorts just before every id made from then on. */
const idFloor = (ms: number): string =>
  Math.max(0, ms).toString(16).padStart(12, "0").replace(/^.{8}/, "$&-");

const historyOf = (reader: Reader, workspaceId: string) =>
  reader.db.selectFrom("intents").where("intents.workspace_id", "=", workspaceId);

type HistoryQuery = ReturnType<typeof historyOf>;

/**
 * A workspace's past writes, oldest first, as `narrow` selects them. Each step looks at only so many,
 * however few it keeps. It can take long, so never call it under the lock.
 */
export async function* walkHistory<Row>(
  reader: Reader,
  workspaceId: string,
  since: number,
  narrow: (intents: HistoryQuery) => { execute(): Promise<Row[]> },
): AsyncGenerator<Row[]> {
  for (let after: string | undefined = idFloor(since); after !== undefined; ) {
    const rest: HistoryQuery = historyOf(reader, workspaceId)
      .where("intents.id", ">", after)
      .orderBy("intents.id");
    const last = await rest
      .select("id")
      .limit(1)
      .offset(PAGE_SIZE - 1)
      .executeTakeFirst();
    const step = last ? rest.where("intents.id", "<=", last.id) : rest;
    yield await reader.longRead(narrow(step.where("asked_at", ">=", since)));
    after = last?.id;
  }
}

import { sql } from "kysely";
import type { Tx } from "./transaction.ts";

/** Does work to see its result, and then undoes it. It leaves no row, entry or cached value. */
export async function dryRun<T>(tx: Tx, work: (trial: Tx) => Promise<T>): Promise<T> {
  await sql`savepoint rehearsal`.execute(tx.db);
  try {
    return await work({ ...tx, record: () => {}, afterCommit: () => {} });
  } finally {
    await sql`rollback to savepoint rehearsal`.execute(tx.db);
    await sql`release savepoint rehearsal`.execute(tx.db);
  }
}

import { MINUTE } from "../../protocol/time.ts";
import { rowById } from "../../store/by-id.ts";
import type { Reader, Tx } from "../../store/transaction.ts";

/** Instances' clocks differ, and the fastest must not forget what the slowest would still take. */
const MARGIN = 5 * MINUTE;

/** One spend in this many clears out several times as many old rows, so no sweep holds the lock long. */
const SWEEP_EVERY = 64;

let spends = 0;

const spentRow = (id: string, expiresAt: number) => ({ id, keep_until: expiresAt + MARGIN });

/** Whether this is the first use of an assertion, on any instance. */
export async function spendAssertion(tx: Tx, digest: string, expiresAt: number): Promise<boolean> {
  spends += 1;
  if (spends % SWEEP_EVERY === 0) {
    const old = tx.quietDb.selectFrom("spent").select("id").where("keep_until", "<", tx.now);
    await tx.quietDb
      .deleteFrom("spent")
      .where("id", "in", old.limit(4 * SWEEP_EVERY))
      .execute();
  }
  return tx.add("spent", spentRow(digest, expiresAt));
}

export const revokeToken = (tx: Tx, jti: string, expiresAt: number) =>
  tx.db.insertInto("spent").values(spentRow(jti, expiresAt)).execute();

export const isRevoked = async (reader: Reader, jti: string): Promise<boolean> =>
  (await rowById(reader.db, "spent", jti)) !== undefined;

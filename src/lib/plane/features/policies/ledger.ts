import { DAY } from "../../../base/time.ts";
import type { PolicyUseRow } from "../../../store/tables/approvals.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { PolicyEvaluator } from "./evaluator.ts";

const usesOf = (reader: Reader, policyId: string) =>
  reader.db.selectFrom("policy_uses").selectAll().where("policy_id", "=", policyId).limit(1);

/** Two look-ups, however many calls the day has had. */
export async function usageInLastDay(reader: Reader, policyId: string) {
  const uses = usesOf(reader, policyId);
  const last = await uses.orderBy("number", "desc").executeTakeFirst();
  const first = await uses
    .where("at", ">", reader.now - DAY)
    .orderBy("at")
    .orderBy("number")
    .executeTakeFirst();
  if (!last || !first) return { last, day: 0, sum: 0n };
  return {
    last,
    day: last.number - first.number + 1,
    sum: BigInt(last.sum_after) - BigInt(first.sum_before),
  };
}

/** Counts a call if every cap has room for it. The lock makes this exact, however many callers race. */
export async function countAgainstCaps(
  tx: Tx,
  policy_id: string,
  judge: PolicyEvaluator,
  session_id: string,
  weight: bigint,
): Promise<boolean> {
  const { last, day, sum } = await usageInLastDay(tx, policy_id);
  const inTurn = await usesOf(tx, policy_id)
    .where("session_id", "=", session_id)
    .orderBy("number", "desc")
    .executeTakeFirst();
  const turn = inTurn?.number_in_turn ?? 0;
  if (judge.capReached({ turn, day, sum }, weight)) return false;

  const sum_before = last?.sum_after ?? "0";
  const use: PolicyUseRow = {
    policy_id,
    number: (last?.number ?? 0) + 1,
    // Instances' clocks differ, and the rows must stay in order.
    at: Math.max(tx.now, last?.at ?? 0),
    session_id,
    number_in_turn: turn + 1,
    sum_before,
    sum_after: String(BigInt(sum_before) + weight),
  };
  await tx.db.insertInto("policy_uses").values(use).execute();
  await tx.db
    .deleteFrom("policy_uses")
    .where("policy_id", "=", policy_id)
    .where("at", "<", tx.now - 2 * DAY)
    .execute();
  return true;
}

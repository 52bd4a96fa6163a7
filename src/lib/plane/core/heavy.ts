import { hashOf } from "../../protocol/canonical.ts";
import { LIGHT_SIZE, meanwhile, rest } from "../../store/give-way.ts";
import type { Tx } from "../../store/transaction.ts";
import { Thread, valueIn } from "./thread.ts";

/** The lock waits for this one, so it takes no work that is slow. */
const quickThread = new Thread<{ hashOf: typeof hashOf }>();

/** Up to this size a hash takes less time than its thread takes to start, which other calls would wait for. */
const HASHED_HERE = 6 * LIGHT_SIZE;

export function isHeavy(root: unknown, most = LIGHT_SIZE): boolean {
  let size = 0;
  const tips = (value: unknown): boolean => {
    size += typeof value === "string" ? value.length : 8;
    return size > most || (typeof value === "object" && value !== null && Object.values(value).some(tips));
  };
  return tips(root);
}

/** `hashOf`, for a value that may be too large for a freeze to wait for. */
export async function hashGivingWay(tx: Tx, value: unknown): Promise<string> {
  if (!isHeavy(value, HASHED_HERE)) return hashOf(value);
  return valueIn(await meanwhile(tx, quickThread.perform({ name: "hashOf", given: [value] })));
}

/** For a route to finish with, so that a freeze that waited for its commit does not wait for its reply too. */
export async function afterOthers<Reply>(_plane: unknown, reply: Reply): Promise<Reply> {
  if (isHeavy(reply)) await rest();
  return reply;
}

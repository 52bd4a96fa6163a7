import { hash } from "node:crypto";
import type { CompiledQuery } from "kysely";
import type { Db } from "./backend.ts";

/**
 * `Tx.useOnce` writes to the table `spent` without emptying the cache, although that table also holds the
 * ids of revoked tokens. That is safe because a digest is never a token's id, and only expired rows go.
 */

/** One use in this many clears out several times as many expired rows, so no sweep holds the lock long. */
const SWEEP_EVERY = 256;

/** The newest rows stay even once expired, because the clock that says so may be wrong, or be set back. */
export const ALWAYS_KEPT = 100_000;

let uses = 0;

export const digestOf = (value: string): string => hash("sha256", value, "base64url").slice(0, 22);

export function sweepIfDue(db: Db, now: number): CompiledQuery | undefined {
  uses += 1;
  if (uses % SWEEP_EVERY !== 0) return undefined;
  const newest = db.selectFrom("spent").select("keep_until").orderBy("keep_until", "desc");
  const expired = db
    .selectFrom("spent")
    .select("id")
    .where("keep_until", "<", now)
    .where("keep_until", "<=", newest.limit(1).offset(ALWAYS_KEPT));
  return db
    .deleteFrom("spent")
    .where("id", "in", expired.limit(4 * SWEEP_EVERY))
    .compile();
}

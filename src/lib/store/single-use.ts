import { hash } from "node:crypto";
import type { CompiledQuery } from "kysely";
import type { Db } from "./backend.ts";
import { insertion } from "./by-id.ts";

/** One use in this many clears out several times as many expired rows, so no sweep holds the lock long. */
const SWEEP_EVERY = 64;

let uses = 0;

/**
 * The statements behind `Tx.useOnce`. They leave the cache alone, although `spent` also holds revoked
 * tokens, which are cached: a digest is never a token's id, and only expired rows are deleted.
 */
export function useOnceQueries(db: Db, value: string, keepUntil: number, now: number) {
  const id = hash("sha256", value, "base64url").slice(0, 22);
  uses += 1;
  return {
    sweep: uses % SWEEP_EVERY === 0 ? deleteExpired(db, now) : undefined,
    insert: insertion(db, "spent", { id, keep_until: keepUntil }),
  };
}

function deleteExpired(db: Db, now: number): CompiledQuery {
  const expired = db.selectFrom("spent").select("id").where("keep_until", "<", now);
  return db
    .deleteFrom("spent")
    .where("id", "in", expired.limit(4 * SWEEP_EVERY))
    .compile();
}

import { v7 as uuid } from "uuid";
import type * as z from "zod";
import { iso, isoOrNull, parseDuration } from "../../base/time.ts";
import type { tokenStatus } from "../../protocol/api/tokens.ts";
import { rowById } from "../../store/by-id.ts";
import type { TokenRow } from "../../store/tables/agents.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import { personName } from "../state/directory.ts";

export interface TokenTerms {
  /** A login: the fingerprint of the key that signed for it. */
  key?: string;
  /** A service token. */
  authorities?: string[];
  audiences?: string[];
  credential_ids?: string[];
  /** An agent key that runs for nobody. */
  trigger?: boolean;
}

export type StoredToken = Omit<TokenRow, "terms"> & { terms: TokenTerms };

export const storedToken = (row: TokenRow): StoredToken => ({ ...row, terms: JSON.parse(row.terms) });

export const findToken = (reader: Reader, id: string): Promise<StoredToken | undefined> =>
  reader.cached(["token", id], async () => {
    const row = await rowById(reader.db, "tokens", id);
    return row && storedToken(row);
  });

type NewToken = Pick<StoredToken, "type" | "person_id" | "terms"> & Partial<StoredToken> & { ttl?: string };

export async function insertToken(tx: Tx, { ttl, ...given }: NewToken): Promise<StoredToken> {
  const token: StoredToken = {
    id: uuid(),
    workspace_id: null,
    agent_id: null,
    name: null,
    created_at: tx.now,
    expires_at: ttl === undefined ? null : tx.now + (parseDuration(ttl) ?? 0),
    last_used_at: tx.now,
    revoked_at: null,
    ...given,
  };
  await tx.db
    .insertInto("tokens")
    .values({ ...token, terms: JSON.stringify(token.terms) })
    .execute();
  return token;
}

/** A query to narrow and run. What is already revoked keeps its first time. */
export const revokingTokens = (tx: Tx) =>
  tx.db.updateTable("tokens").set({ revoked_at: tx.now }).where("revoked_at", "is", null);

export function tokenState(token: StoredToken, now: number): "active" | "expired" | "revoked" {
  if (token.revoked_at !== null) return "revoked";
  return token.expires_at !== null && token.expires_at <= now ? "expired" : "active";
}

export const viewTokenStatus = async (
  reader: Reader,
  token: StoredToken,
): Promise<z.output<typeof tokenStatus>> => ({
  id: token.id,
  state: tokenState(token, reader.now),
  created_by: await personName(reader, token.person_id),
  created_at: iso(token.created_at),
  expires_at: isoOrNull(token.expires_at),
});

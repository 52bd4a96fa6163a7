import { MINUTE } from "../../../base/time.ts";
import { rowById } from "../../../store/by-id.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";

/** Instances' clocks differ, and the fastest must not forget what the slowest would still accept. */
const CLOCK_MARGIN_MS = 5 * MINUTE;

/** Whether this is the first use of a client assertion, on any instance. */
export const spendAssertion = (tx: Tx, clientId: string, jti: string, expiresAt: number): Promise<boolean> =>
  tx.useOnce(`${clientId} ${jti}`, expiresAt + CLOCK_MARGIN_MS);

export const revokeToken = (tx: Tx, jti: string, expiresAt: number) =>
  tx.db
    .insertInto("spent")
    .values({ id: jti, keep_until: expiresAt + CLOCK_MARGIN_MS })
    .execute();

export const isRevoked = async (reader: Reader, jti: string): Promise<boolean> =>
  (await rowById(reader.db, "spent", jti)) !== undefined;

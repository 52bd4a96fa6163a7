import type { Reader } from "../../store/transaction.ts";

/** The public key that new seals are made to. Only the gateway has its other half. */
export const currentSealKey = (reader: Reader): Promise<{ key_id: string; public_key: string }> =>
  reader.cached("seal key", () =>
    reader.db
      .selectFrom("seal_keys")
      .select(["key_id", "public_key"])
      .orderBy("created_at", "desc")
      .executeTakeFirstOrThrow(),
  );

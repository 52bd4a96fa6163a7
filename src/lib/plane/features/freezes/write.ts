import { LRUCache } from "lru-cache";
import { sha256Hex } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { MINUTE } from "../../../base/time.ts";
import type { FreezeRequest } from "../../../protocol/api/freezes.ts";
import { WORKSPACE_HEADER } from "../../../protocol/api/headers.ts";
import { StorageError } from "../../../store/backend.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Request } from "../../routing/route.ts";

/** Without storage a token cannot be checked for revocation, so each may leave only this many freezes to retry. */
const MAX_UNSTORED_PER_TOKEN = 64;

/**
 * Long work gives way to a freeze before anyone knows whether it will be allowed. So a token whose
 * freezes keep being refused, such as a revoked one, takes its turn with other writes.
 */
const MAX_CONSECUTIVE_REFUSALS = 20;
const consecutiveRefusals = new LRUCache<string, number>({ max: 10_000, ttl: MINUTE });

async function writeWithPriority<T>(
  { plane: { store }, claims }: Request,
  work: (tx: Tx) => Promise<T>,
): Promise<T> {
  const token = claims?.jti ?? "";
  const refused = () => consecutiveRefusals.get(token) ?? 0;
  try {
    const value = await (refused() < MAX_CONSECUTIVE_REFUSALS ? store.writeUrgent(work) : store.write(work));
    consecutiveRefusals.delete(token);
    return value;
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) consecutiveRefusals.set(token, refused() + 1);
    throw error;
  }
}

/**
 * Writes a freeze ahead of all that waits. One that cannot be stored is reported as failed, and is
 * kept: this instance allows nothing until it has been tried on working storage, authority and all.
 */
export async function writeFreeze<T>(request: Request, work: (tx: Tx) => Promise<T>) {
  const { plane, claims, headers, body } = request;
  const { store } = plane;
  try {
    return await writeWithPriority(request, work);
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
    const { scope, scope_id } = (body ?? {}) as Partial<FreezeRequest>;
    const holder = `${claims?.jti} `;
    if (store.unstored.filter((key) => key.startsWith(holder)).length >= MAX_UNSTORED_PER_TOKEN) throw error;
    store.retryUntilStored(
      holder + sha256Hex(JSON.stringify([scope, scope_id, headers[WORKSPACE_HEADER]])),
      work,
    );
    throw new Refusal(
      "unavailable",
      `The freeze is not stored: the plane's database ${store.backend.explain(error.cause)}. ` +
        "This instance allows nothing until it has stored it, but would forget it if restarted. " +
        "Run this again until it succeeds.",
      { held: true },
    );
  }
}

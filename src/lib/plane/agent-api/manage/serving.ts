import type { Endpoints } from "../../../protocol/api/contract.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import type { Plane } from "../../plane.ts";
import { type Access, type Route, routesOf } from "../../routing/route.ts";
import type { Kind } from "../../signing/kind.ts";
import { propose } from "../../signing/propose.ts";
import { managementCallers } from "./callers.ts";

/** Every write under the prefix becomes a proposal. */
export async function proposeAsAgent(
  tx: Tx,
  { plane, caller }: { plane: Plane; caller: Caller },
  kind: Kind,
  request: unknown,
) {
  const { proposal } = await propose(plane, tx, caller, kind, request);
  return { proposal };
}

const authenticateUnderLock: Access<Caller> = {
  audience: managementCallers.audience,
  authenticate: (_reader, request) =>
    request.plane.store.write((tx) => managementCallers.authenticate(tx, request)),
};

/**
 * For a read that walks history. It runs outside the lock, or an agent could hold up its own freeze,
 * and is allowed under the lock both before it starts and before it is answered.
 */
export function slowManageReadsOf<Api extends Endpoints>(api: Api) {
  const { reads } = routesOf(api);
  return <Key extends keyof Api & string>(
    key: Key,
    handler: Parameters<typeof reads<Key, Caller>>[2],
  ): Route =>
    reads(key, authenticateUnderLock, async (reader, call) => {
      const reply = await handler(reader, call);
      await call.reauthenticate();
      return reply;
    });
}

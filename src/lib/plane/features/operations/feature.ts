import { iso } from "../../../base/time.ts";
import { accountFingerprint } from "../../../files/account.ts";
import { operationsApi } from "../../../protocol/api/status.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { currentLifters } from "../../state/directory.ts";
import { liftQuorum } from "../../state/settings.ts";

const { reads, writes } = routesOf(operationsApi);

export const operations: Feature = {
  routes: [
    reads("GET /v1/plane/integrity", apiCallers(), async (_reader, { plane }) => {
      await plane.damage.requireNone();
      return { ok: true as const };
    }),

    // Under the lock, where free space is measured.
    writes("GET /v1/plane", apiCallers(), async (tx, { plane: { store } }) => ({
      now: iso(tx.now),
      free_bytes: Number.isFinite(store.reserve.free) ? store.reserve.free : null,
      reserve_bytes: store.reserve.bytes,
      lift_quorum: await liftQuorum(tx),
      lifters: (await currentLifters(tx)).length,
      account: accountFingerprint(),
    })),
  ],
};

import { delegationApi } from "../../../protocol/api/delegation.ts";
import { findById, page } from "../../../store/lookup.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, notFound } from "../../auth/caller.ts";
import { RESOURCE_SERVER } from "../../auth/token-signer.ts";
import type { DelegatedClaims } from "../../features/grants/delegated-tokens.ts";
import { filterByOwner, type OwnerFilter } from "../../features/grants/grants.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { routesOf, tokensFor } from "../../routing/route.ts";
import { countersign, viewReceipt } from "./countersign.ts";

const { reads, ownTransactions } = routesOf(delegationApi);

const delegates = tokensFor(RESOURCE_SERVER, async (_reader, claims) => claims as DelegatedClaims);

/** Wrapped, because a query builder cannot be awaited. */
async function receiptsFor(reader: Reader, caller: Caller, asked?: OwnerFilter) {
  const owners = await filterByOwner(reader, caller, "audit:read", asked);
  const all = reader.db.selectFrom("receipts").selectAll();
  return { visible: all.where(({ and }) => and(owners)) };
}

export const receipts: Feature = {
  routes: [
    // It takes the lock itself, once the statement's signature is checked.
    ownTransactions("POST /v1/receipts", delegates, (_reader, { plane, caller, headers, body }) =>
      countersign(plane, caller, headers.authorization?.split(" ").at(-1) ?? "", body.statement),
    ),

    reads("GET /v1/receipts", apiCallers(), async (reader, { caller, query }) =>
      page((await receiptsFor(reader, caller, query)).visible, ["id", "desc"], query, viewReceipt),
    ),

    reads("GET /v1/receipts/{id}", apiCallers(), async (reader, { caller, params }) => {
      const row = await findById((await receiptsFor(reader, caller)).visible, params.id);
      if (!row) throw notFound("receipt", params.id, caller.workspace, "receipts");
      return viewReceipt(row);
    }),
  ],
};

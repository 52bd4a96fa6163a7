import { sql } from "kysely";
import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { parseDuration } from "../../../base/time.ts";
import { delegationApi } from "../../../protocol/api/delegation.ts";
import type { Authority } from "../../../protocol/model/authorities.ts";
import { findById, type Order, page } from "../../../store/lookup.ts";
import type { GrantRow } from "../../../store/tables/delegation.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, holds, notFound, requireAuthority } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { findPerson } from "../../state/directory.ts";
import { agentById, preloadAgents } from "../agents/agents.ts";
import { consent } from "./consent.ts";
import { filterByOwner, type Grant, grantOf, grantState, usableScopes, viewGrant } from "./grants.ts";

const { reads, writes } = routesOf(delegationApi);

const grantsOf = (reader: Reader, owners: Awaited<ReturnType<typeof filterByOwner>>) =>
  reader.db
    .selectFrom("grants")
    .selectAll()
    .where(({ and }) => and(owners));

/** `pastNow` says that a cursor has left `now` behind. The plus sign then keeps SQLite from seeking to `now`. */
function inState(query: ReturnType<typeof grantsOf>, state: string, now: number, pastNow: boolean) {
  if (state === "any") return query;
  if (state === "revoked") return query.where("revoked_at", "is not", null);
  const expiry = pastNow ? sql<number>`+expires_at` : sql<number>`expires_at`;
  return query.where("revoked_at", "is", null).where(expiry, state === "active" ? ">" : "<=", now);
}

/** A grant expires with no write, so only an order by expiry keeps the active and the expired apart in an index. */
const ORDERS = {
  active: ["id", "desc", "expires_at"],
  expired: ["id", "desc", "expires_at"],
  revoked: ["id", "desc"],
  any: ["id", "desc"],
} satisfies Record<string, Order>;

async function grantFor(reader: Reader, caller: Caller, id: string, authority: Authority = "workspace:read") {
  const row = await findById(grantsOf(reader, await filterByOwner(reader, caller, authority)), id);
  if (!row) throw notFound("grant", id, caller.workspace, "grants");
  return grantOf(row);
}

const isOwn = (grant: Grant, caller: Caller) =>
  caller.use === "login" && grant.person_id === caller.person.id;

export const grants: Feature = {
  kinds: [consent],

  routes: [
    reads("GET /v1/grants", apiCallers(), async (reader, { caller, query }) => {
      const all = grantsOf(reader, await filterByOwner(reader, caller, "workspace:read", query));
      const pastNow = query.state === "expired" && query.cursor !== undefined;
      const view = (row: GrantRow) => viewGrant(reader, grantOf(row));
      return page(
        inState(all, query.state, reader.now, pastNow),
        ORDERS[query.state],
        query,
        view,
        preloadAgents(reader),
      );
    }),

    reads("GET /v1/grants/review", apiCallers(), async (reader, { caller, query }) => {
      const idleSince = reader.now - (parseDuration(query.unused) ?? 0);
      const endsBy = reader.now + (parseDuration(query.expiring) ?? 0);
      const all = grantsOf(reader, await filterByOwner(reader, caller, "workspace:read", query));
      const due = inState(all, "active", reader.now, query.cursor !== undefined).where(({ or, eb }) =>
        or([
          eb("last_used_at", "is", null),
          eb("last_used_at", "<", idleSince),
          eb("expires_at", "<", endsBy),
        ]),
      );
      const view = async (row: GrantRow) => ({
        ...(await viewGrant(reader, grantOf(row))),
        reasons: [
          row.last_used_at === null && ("never used" as const),
          row.last_used_at !== null && row.last_used_at < idleSince && ("unused" as const),
          row.expires_at < endsBy && ("expiring" as const),
        ].filter((reason) => reason !== false),
      });
      return page(due, ["id", "asc", "expires_at"], query, view, preloadAgents(reader));
    }),

    reads("GET /v1/grants/{id}", apiCallers(), async (reader, { caller, params }) => {
      const grant = await grantFor(reader, caller, params.id);
      const [person, agent] = [
        await findPerson(reader, grant.person_id),
        await agentById(reader, grant.agent_id),
      ];
      const live = person && agent.state === "active" && grantState(grant, reader.now) === "active";
      const usable_scopes = live ? (await usableScopes(reader, person, agent, grant.scopes)).usable : [];
      return { ...(await viewGrant(reader, grant)), usable_scopes };
    }),

    writes("POST /v1/grants/{id}/revoke", apiCallers(), async (tx, { caller, params }) => {
      const sees = holds(caller, "access:revoke") ? "access:revoke" : "workspace:read";
      const grant = await grantFor(tx, caller, params.id, sees);
      if (!isOwn(grant, caller)) requireAuthority(caller, "access:revoke");
      const view = await viewGrant(tx, { ...grant, revoked_at: tx.now });
      if (grant.revoked_at !== null) return view;
      await tx.db.updateTable("grants").set({ revoked_at: tx.now }).where("id", "=", grant.id).execute();
      tx.record("grant.revoke", {
        visible_to: grant.workspace_id,
        ...caller.actor,
        agent: view.agent,
        grant: grant.id,
        summary: `revoke the grant of ${view.person} to agent ${view.agent}`,
      });
      return view;
    }),

    writes("POST /v1/grants/{id}/subject-token", apiCallers(), async (tx, { plane, caller, params }) => {
      const grant = await grantFor(tx, caller, params.id);
      const { state, person, agent, expires_at } = await viewGrant(tx, grant);
      if (!isOwn(grant, caller)) {
        throw new Refusal("forbidden", `Only ${person}, logged in, can get a subject token for this grant.`);
      }
      if (state !== "active") {
        throw new Refusal("expired", `That grant is ${state}. Make another with \`outturn grants create\`.`);
      }
      tx.record("grant.subject_token", {
        visible_to: grant.workspace_id,
        person,
        agent,
        grant: grant.id,
        summary: `get a subject token for agent ${agent}`,
      });
      const subject_token = await plane.tokens.sign({
        use: "subject",
        jti: uuid(),
        workspace: grant.workspace_id,
        sub: grant.person_id,
        person,
        agent,
        via: { grant: grant.id, login: caller.token.id },
      });
      return { subject_token, client_id: grant.agent_id, expires_at };
    }),
  ],
};

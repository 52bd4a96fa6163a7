import { Refusal } from "../../../base/errors.ts";
import type { Endpoints } from "../../../protocol/api/contract.ts";
import { MANAGE_AUTHORITIES } from "../../../protocol/model/authorities.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Caller } from "../../auth/caller.ts";
import { presentedBy } from "../../decision/agent-caller.ts";
import { decide } from "../../decision/decide.ts";
import { requireMcpStillOn } from "../../features/admin-agent/mcp-sessions.ts";
import { type Access, routesOf, tokensFor } from "../../routing/route.ts";

/** The admin agent as a caller: it has its owner's authorities, limited to the manage set, while the turn is leased. */
export const managementCallers: Access<Caller, Tx> = tokensFor("outturn:manage", async (tx: Tx, claims) => {
  const { person, token, workspace, session, actor } = await decide(tx, await presentedBy(tx, claims), {
    type: "turn",
  });
  if (!person || !session) throw new Refusal("forbidden", "The admin agent runs only in a person's session.");
  await requireMcpStillOn(tx, session);
  return { use: "manage", token, person, workspace, actor, allowedAuthorities: MANAGE_AUTHORITIES, session };
});

/** Even a read by an agent is an allow, so every route under the prefix takes the lock. */
export const manageRoutesOf = <Api extends Endpoints>(api: Api) => routesOf(api).writes;

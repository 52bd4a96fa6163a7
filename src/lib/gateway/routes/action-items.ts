import { Refusal } from "../../base/errors.ts";
import { presentedBy } from "../../plane/decision/agent-caller.ts";
import { decide } from "../../plane/decision/decide.ts";
import { raiseItem } from "../../plane/features/inbox/action-items.ts";
import { routesOf, tokensFor } from "../../plane/routing/route.ts";
import { agentInboxApi } from "../../protocol/api/inbox.ts";

const { writes } = routesOf(agentInboxApi);

export const actionItemRoutes = [
  writes("POST /action-items", tokensFor("outturn:gateway", presentedBy), async (tx, { caller, body }) => {
    const { agent, token, actor } = await decide(tx, caller, { type: "turn" });
    // The inbox is shared, and a management session is private to its owner.
    if (token.type === "login")
      throw new Refusal("forbidden", "A management turn raises no action items. Propose the change.");
    return raiseItem(tx, agent, actor, body);
  }),
];

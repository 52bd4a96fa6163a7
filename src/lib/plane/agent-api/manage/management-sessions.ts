import { Refusal } from "../../../base/errors.ts";
import { sessionsApi } from "../../../protocol/api/sessions.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import { visibleTo } from "../../auth/visibility.ts";
import { decide } from "../../decision/decide.ts";
import { markForMcp } from "../../features/admin-agent/mcp-sessions.ts";
import { agentById, agentNamed } from "../../features/agents/agents.ts";
import { sessionFor } from "../../features/sessions/sessions.ts";
import { extendLease, mintTurn, openSession } from "../../features/sessions/turns.ts";
import { apiCallers } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";

const { writes } = routesOf(sessionsApi);

export const managementSessionRoutes = [
  writes("POST /v1/sessions", apiCallers(), async (tx, { plane, caller, body, attempt }) => {
    if (body.agent !== ADMIN_AGENT) {
      throw new Refusal(
        "forbidden",
        `Only an agent key runs ${body.agent}. Make one with \`outturn agents keys create\`.`,
      );
    }
    if (caller.use !== "login")
      throw new Refusal("forbidden", "The admin agent runs only for a person who is logged in.");
    attempt.visible_to = visibleTo(caller.workspace.id, caller.person.id);
    const agent = await agentNamed(tx, caller.workspace, ADMIN_AGENT);
    await decide(tx, { agent, tokenId: caller.token.id, actor: caller.actor }, { type: "turn" });
    const session = await openSession(tx, agent, caller.token, caller.actor);
    if (body.mcp) await markForMcp(tx, session);
    return mintTurn(plane, tx, session);
  }),

  writes("POST /v1/sessions/{id}/renew", apiCallers(), async (tx, { plane, caller, params, attempt }) => {
    const session = await sessionFor(tx, caller, params.id);
    attempt.visible_to = visibleTo(session.workspace_id, session.private_to);
    if (session.token_id !== caller.token.id) {
      throw new Refusal(
        "forbidden",
        "Only the login or agent key that started a session can extend its lease.",
      );
    }
    const agent = await agentById(tx, session.agent_id);
    await decide(tx, { agent, tokenId: session.token_id, session, actor: caller.actor }, { type: "turn" });
    return mintTurn(plane, tx, await extendLease(tx, session, caller.actor));
  }),
];

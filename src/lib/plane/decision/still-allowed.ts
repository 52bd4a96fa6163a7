import { sameJson } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import type { Reader } from "../../store/transaction.ts";
import { modelRouteFor } from "../features/admin-agent/model-route.ts";
import { agentById } from "../features/agents/agents.ts";
import { routeFor, tunnelRouteFor } from "../features/egress/route.ts";
import { findSession, requireLeased } from "../features/sessions/sessions.ts";
import { authenticateAgent } from "./agent-caller.ts";
import type { Evaluation } from "./decide.ts";
import { requireScopes } from "./scope.ts";

/**
 * Throws if a call that was allowed must now stop. It allows nothing, so it needs no lock. With `byKey`, the
 * call may outlast the hour of the turn that was opened for its agent key.
 */
export async function requireStillAllowed(
  reader: Reader,
  allowed: Evaluation,
  byKey: boolean,
): Promise<void> {
  const { tokenId, actor, route, model } = allowed;
  const agent = await agentById(reader, allowed.agent.id);
  await requireScopes(
    reader,
    await authenticateAgent(reader, { agent, tokenId, actor }),
    allowed.scopes ?? [],
  );
  const session = allowed.session && (await findSession(reader, allowed.session.id));
  if (session && !(byKey && session.ended_at === null)) requireLeased(session, reader.now);
  if (model && !sameJson((await modelRouteFor(reader, model.workspaceId)).row, model.row))
    throw new Refusal("egress_denied", "An owner has just changed the model. Ask again.");
  const currentRoute = route?.rule.scheme === "tcp" ? tunnelRouteFor : routeFor;
  if (route && (await currentRoute(reader, agent, route.destination)).rule.id !== route.rule.id) {
    throw new Refusal("egress_denied", "The rule that allowed this call has been replaced. Send it again.");
  }
}

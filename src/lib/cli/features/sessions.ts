import { findAgentKey, gatewayClient, noAgentKey } from "../../client/agent-keys.ts";
import type { ApiClient } from "../../client/api-client.ts";
import type { LeasedTurn } from "../../protocol/api/sessions.ts";
import { ADMIN_AGENT, shortId } from "../../protocol/model/names.ts";
import { relativeTime } from "../../terminal/layout.ts";
import type { Operator } from "../framework/operator.ts";
import { done, type Outcome } from "../framework/outcome.ts";

/** A management session is a login's. Every other belongs to an agent key, which speaks to the gateway. */

function keyHolder({ profile, workspace }: Operator, agent: string | undefined): ApiClient | undefined {
  const key = findAgentKey(profile, workspace, agent);
  return key && gatewayClient(profile, key);
}

export function requireKeyHolder(operator: Operator, agent: string): ApiClient {
  const holder = keyHolder(operator, agent);
  if (!holder) throw noAgentKey(agent);
  return holder;
}

export async function startSession(operator: Operator, name: string): Promise<LeasedTurn> {
  const body = { agent: name.trim().toLowerCase() };
  if (body.agent === ADMIN_AGENT) return (await operator.api()).call("POST /v1/sessions", { body });
  return requireKeyHolder(operator, body.agent).call("POST /sessions", { body });
}

export async function renewSession(operator: Operator, id: string): Promise<LeasedTurn> {
  const given = keyHolder(operator, undefined);
  if (given) return given.call("POST /sessions/{id}/renew", { params: { id } });
  const api = await operator.api();
  const session = await api.call("GET /v1/sessions/{id}", { params: { id } });
  const params = { id: session.id };
  if (session.agent === ADMIN_AGENT) return api.call("POST /v1/sessions/{id}/renew", { params });
  return requireKeyHolder(operator, session.agent).call("POST /sessions/{id}/renew", { params });
}

export async function endSession(operator: Operator, id: string) {
  const given = keyHolder(operator, undefined);
  if (given) return given.call("POST /sessions/{id}/end", { params: { id } });
  return (await operator.api()).call("POST /v1/sessions/{id}/end", { params: { id } });
}

export const turnOutcome = (turn: LeasedTurn): Outcome => ({
  json: turn,
  text: done(
    `Session ${shortId(turn.id)} of ${turn.agent}. Its lease ends ${relativeTime(turn.expires_at)} unless it is renewed.`,
    `OUTTURN_GATEWAY_URL=${turn.gateway_url}`,
    `OUTTURN_TURN_TOKEN=${turn.turn_token}`,
  ),
});

import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { agentKeyCreate } from "../../../protocol/kinds/agents.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import { loosens } from "../../../protocol/model/safety.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { insertToken, type StoredToken, viewTokenStatus } from "../../auth/token-rows.ts";
import { type ApplyContext, implementKind } from "../../signing/kind.ts";
import { agentById, agentNamed } from "./agents.ts";

export const agentKeysOf = (reader: Reader, workspaceId: string) =>
  reader.db
    .selectFrom("tokens")
    .selectAll()
    .where("workspace_id", "=", workspaceId)
    .where("type", "=", "agent");

export const viewAgentKey = async (reader: Reader, key: StoredToken) => ({
  ...(await viewTokenStatus(reader, key)),
  agent: key.name ?? "",
  trigger: key.terms.trigger ?? false,
});

/** A key that runs the agent for the person who signed for it, or for nobody. */
export async function issueAgentKey(
  tx: Tx,
  agent: AgentRow,
  { trigger, ttl }: { trigger: boolean; ttl: string },
  { plane, lastSigner: { person } }: ApplyContext,
) {
  const { id, expires_at } = await insertToken(tx, {
    type: "agent",
    person_id: person.id,
    workspace_id: agent.workspace_id,
    agent_id: agent.id,
    name: agent.name,
    terms: { trigger },
    ttl,
  });
  const agent_key = await plane.tokens.sign({
    use: "agent",
    jti: id,
    workspace: agent.workspace_id,
    agent: agent.name,
    ...(!trigger && { sub: person.id, person: person.name }),
  });
  return {
    id,
    agent: agent.name,
    agent_key,
    gateway_url: plane.gatewayUrl,
    expires_at: iso(expires_at ?? 0),
  };
}

export const createKey = implementKind(agentKeyCreate, {
  authority: "agents:write",
  secretResult: true,
  async derive(tx, { name, trigger, ttl }, { workspace }) {
    const agent = await agentNamed(tx, workspace, name);
    if (agent.name === ADMIN_AGENT) {
      throw new Refusal(
        "forbidden",
        "The admin agent has no keys. It runs only for a person who is logged in.",
      );
    }
    if (agent.state === "pending" || agent.state === "retired") {
      throw new Refusal(
        "agent_inactive",
        `Agent ${agent.name} is ${agent.state}, and cannot be given a key.`,
      );
    }
    const forWhom = trigger ? "for nobody, as a trigger" : "for the person who signs this";
    const safety = [loosens(`for ${ttl}, whoever holds the key can run ${agent.name} ${forWhom}`)];
    return { becomes: { agent_id: agent.id }, safety };
  },
  apply: async (tx, request, applying) =>
    issueAgentKey(tx, await agentById(tx, applying.effect.becomes.agent_id), request, applying),
});

import { plural } from "../../../base/text.ts";
import { agentsApi } from "../../../protocol/api/agents.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import { findById, page } from "../../../store/lookup.ts";
import { notFound } from "../../auth/caller.ts";
import { revokingTokens, storedToken } from "../../auth/token-rows.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { agentKeysOf, createKey, viewAgentKey } from "./agent-keys.ts";
import { agentNamed, agentsOf, findAgent, setAgentState, viewAgent } from "./agents.ts";
import { lifecycleKinds } from "./lifecycle.ts";

const { reads, writes } = routesOf(agentsApi);

export const agents: Feature = {
  kinds: [...lifecycleKinds, createKey],

  routes: [
    reads("GET /v1/agents", workspaceReaders, (reader, { caller, query }) =>
      page(agentsOf(reader, caller.workspace.id), ["name", "asc"], query, viewAgent),
    ),

    reads("GET /v1/agents/{name}", workspaceReaders, async (reader, { caller, params }) =>
      viewAgent(await agentNamed(reader, caller.workspace, params.name)),
    ),

    writes("POST /v1/agents/{name}/suspend", apiCallers("access:revoke"), async (tx, { caller, params }) => {
      const agent = await agentNamed(tx, caller.workspace, params.name);
      // A pending or retired agent that became suspended could then be resumed.
      if (agent.state !== "active") return viewAgent(agent);
      const summary = `suspend agent ${agent.name}`;
      tx.record("agent.suspend", {
        visible_to: agent.workspace_id,
        ...caller.actor,
        agent: agent.name,
        summary,
      });
      return viewAgent(await setAgentState(tx, agent.id, "suspended"));
    }),

    reads("GET /v1/agent-keys", workspaceReaders, async (reader, { caller: { workspace }, query }) => {
      let keys = agentKeysOf(reader, workspace.id);
      if (query.agent)
        keys = keys.where("agent_id", "=", (await agentNamed(reader, workspace, query.agent)).id);
      return page(keys, ["id", "desc"], query, (row) => viewAgentKey(reader, storedToken(row)));
    }),

    writes("POST /v1/agent-keys/{id}/revoke", apiCallers("access:revoke"), async (tx, { caller, params }) => {
      const keys = agentKeysOf(tx, caller.workspace.id);
      const one = await findById(keys, params.id);
      const agent = one ? undefined : await findAgent(tx, caller.workspace.id, params.id);
      const rows = one ? [one] : agent && (await keys.where("agent_id", "=", agent.id).execute());
      if (!rows) throw notFound("agent or agent key", params.id, caller.workspace, "agents keys");
      const revoked = [];
      for (const key of rows.filter((row) => row.revoked_at === null).map(storedToken)) {
        await revokingTokens(tx).where("id", "=", key.id).execute();
        const about = {
          agent: key.name ?? undefined,
          subject: key.id,
          summary: `revoke a key of agent ${key.name}`,
        };
        tx.record("agent.key_revoke", { visible_to: caller.workspace.id, ...caller.actor, ...about });
        revoked.push(await viewAgentKey(tx, { ...key, revoked_at: tx.now }));
      }
      return { revoked };
    }),
  ],

  async describeRemaining(tx, workspaceId) {
    const live = await agentsOf(tx, workspaceId)
      .where("state", "!=", "retired")
      .where("name", "!=", ADMIN_AGENT)
      .execute();
    return live.length > 0 ? plural(live.length, "agent") : undefined;
  },
};

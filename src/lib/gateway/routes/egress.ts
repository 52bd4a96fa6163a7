import { authenticateAgent, presentedBy } from "../../plane/decision/agent-caller.ts";
import { liveRules } from "../../plane/features/egress/rules.ts";
import { routesOf, tokensFor } from "../../plane/routing/route.ts";
import { agentEgressApi } from "../../protocol/api/egress.ts";

const { reads } = routesOf(agentEgressApi);

const activeAgents = tokensFor("outturn:gateway", async (reader, claims) =>
  authenticateAgent(reader, await presentedBy(reader, claims)),
);

export const agentEgressRoutes = [
  reads("GET /turn/routes", activeAgents, async (reader, { caller }) => {
    const rules = await liveRules(reader).where("agent_id", "=", caller.agent.id).orderBy("id").execute();
    return { items: rules.map(({ host, port, scheme }) => ({ host, port, tunnel: scheme === "tcp" })) };
  }),
];

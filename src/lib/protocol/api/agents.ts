import * as z from "zod";
import { agentView } from "../kinds/agents.ts";
import { name, pageOf, pageQuery } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";
import { tokenStatus } from "./tokens.ts";

const agentKeyView = tokenStatus.extend({ agent: name, trigger: z.boolean() });

export const agentsApi = {
  "GET /v1/agents": { summary: "List agents", query: pageQuery, reply: pageOf(agentView) },
  "GET /v1/agents/{name}": { summary: "Read an agent", reply: agentView },
  "POST /v1/agents/{name}/suspend": { summary: "Suspend an agent", reply: agentView },
  "GET /v1/agent-keys": {
    summary: "List agent keys",
    query: pageQuery.extend({ agent: name.optional() }),
    reply: pageOf(agentKeyView),
  },
  "POST /v1/agent-keys/{id}/revoke": {
    summary: "Revoke an agent key by its id, or every key of an agent by its name",
    reply: z.object({ revoked: z.array(agentKeyView) }),
  },
} satisfies Endpoints;

import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { duration, id, name, scope, setOf, time } from "../model/fields.ts";
import { clientKey } from "./client-keys.ts";
import { TOKEN_TTL } from "./tokens.ts";

export const agentState = z.enum(["pending", "active", "suspended", "retired"]);

export type AgentState = z.output<typeof agentState>;

export const agentView = z.object({ id, name, state: agentState, scopes: z.array(scope), created_at: time });

const issuedKey = z.object({
  id,
  agent: name,
  agent_key: z.string(),
  gateway_url: z.string(),
  expires_at: time,
});

const existingAgent = z.strictObject({ id, state: agentState });

export const agentAdd = defineKind({
  kind: "agent.add",
  request: z.strictObject({ name, scopes: setOf(scope).default([]), client_key: clientKey.optional() }),
  result: agentView.extend({ key: issuedKey.optional() }),
  title: ({ change }) => `add agent ${change.name}`,
});

export const agentResume = defineKind({
  kind: "agent.resume",
  request: z.strictObject({ name }),
  replaces: existingAgent.extend({ suspended_at: time }),
  result: agentView,
  title: ({ change }) => `resume agent ${change.name}`,
});

export const agentRetire = defineKind({
  kind: "agent.retire",
  request: z.strictObject({ name }),
  replaces: existingAgent,
  result: agentView,
  title: ({ change }) => `retire agent ${change.name}`,
});

export const agentKeyCreate = defineKind({
  kind: "agent.key",
  request: z.strictObject({ name, trigger: z.boolean().default(false), ttl: duration.default(TOKEN_TTL) }),
  becomes: z.strictObject({ agent_id: id }),
  result: issuedKey,
  title: ({ change }) => `create a key for agent ${change.name}`,
});

export const agentKinds = [agentAdd, agentResume, agentRetire, agentKeyCreate];

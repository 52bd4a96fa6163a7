import * as z from "zod";
import { DAY, parseDuration } from "../../base/time.ts";
import { defineKind } from "../model/effect.ts";
import { duration, id, name, scope, setOf, time } from "../model/fields.ts";
import { agentView } from "./agents.ts";
import { clientKey, clientKeyView, thumbprint } from "./client-keys.ts";
import { audience } from "./tokens.ts";

/** What an agent said about itself when it registered. None of it is checked. */
const registration = z.strictObject({
  client_name: z.string(),
  asked_scopes: z.array(scope),
  registered_at: time,
});

export const agentApprove = defineKind({
  kind: "agent.approve",
  request: z.strictObject({ agent: name, name: name.optional(), scopes: setOf(scope).default([]) }),
  replaces: z.strictObject({ id, pending_as: name, it_says: registration, client_keys: z.array(thumbprint) }),
  becomes: z.strictObject({ name }),
  result: agentView,
  title: ({ becomes }) => `approve agent ${becomes.name}`,
});

export const agentScopes = defineKind({
  kind: "agent.scopes",
  request: z.strictObject({ name, add: setOf(scope).default([]), remove: setOf(scope).default([]) }),
  replaces: z.strictObject({ id, scopes: z.array(scope) }),
  becomes: z.strictObject({ scopes: z.array(scope) }),
  result: agentView,
  title: ({ change }) => `change the ceiling of agent ${change.name}`,
});

export const clientKeyAdd = defineKind({
  kind: "agent.client_key",
  request: z.strictObject({ name, client_key: clientKey }),
  becomes: z.strictObject({ agent_id: id, thumbprint }),
  result: clientKeyView,
  title: ({ change }) => `add a client key to agent ${change.name}`,
});

export const grantState = z.enum(["active", "expired", "revoked"]);

export const grantView = z.object({
  id,
  state: grantState,
  person: name,
  agent: name,
  scopes: z.array(scope),
  audiences: z.array(z.string()),
  purpose: z.string(),
  created_at: time,
  expires_at: time,
  /** To the hour. */
  last_used_at: time.nullable(),
});

export type GrantView = z.output<typeof grantView>;

export const grantCreate = defineKind({
  kind: "grant.create",
  decision: "consent",
  request: z.strictObject({
    agent: name,
    scopes: setOf(scope, 50).min(1, "must name at least one scope"),
    audiences: setOf(audience, 20).default([]),
    ttl: duration.refine((text) => (parseDuration(text) ?? 0) <= 365 * DAY, "must be 365d at most"),
    purpose: z.string().trim().min(1, "must say what the grant is for").max(500),
  }),
  becomes: z.strictObject({ agent_id: id, agent: name }),
  result: grantView,
  title: ({ becomes, origin }) => `let agent ${becomes.agent} act for ${origin.person}`,
});

export const signingKeyView = z.object({
  id: thumbprint,
  state: z.enum(["current", "retiring", "retired"]),
  created_at: time,
  trusted_until: time.nullable(),
});

export const signingKeyRotate = defineKind({
  kind: "signing_key.rotate",
  request: z.strictObject({ revoke: z.boolean().default(false) }),
  replaces: z.strictObject({ id: thumbprint }),
  result: signingKeyView,
  title: () => "rotate the key that signs delegated tokens",
});

export const delegationKinds = [agentApprove, agentScopes, clientKeyAdd, grantCreate, signingKeyRotate];

import * as z from "zod";
import { HOUR, parseDuration } from "../../base/time.ts";
import { defineKind } from "../model/effect.ts";
import { duration, host, id, name, ruleHost, setOf, time } from "../model/fields.ts";
import { DEFAULT_PORTS } from "../model/host-and-port.ts";

const port = z.number().int().min(1).max(65535);

const oauthScope = z
  .string()
  .trim()
  .max(1000)
  .regex(/^[\x20\x21\x23-\x5b\x5d-\x7e]+$/, "must be OAuth scopes with spaces between them");

const wait = duration.refine((text) => (parseDuration(text) ?? 0) <= HOUR, "must be an hour at most");

const terms = {
  internal: z.boolean().default(false),
  http: z.boolean().default(false),
  passthrough_auth: z.boolean().default(false),
  oauth_scope: oauthScope.nullable().default(null),
  wait: wait.nullable().default(null),
};

/** It is left out unless it is set, so that an effect from before there were tunnels keeps its hash. */
const tunnel = z.literal(true).optional();

const credentialUsed = z.strictObject({
  id,
  name,
  kind: z.string(),
  header: z.string().nullable(),
  token_url: z.string().nullable(),
});

/** What a rule allows, apart from whom and where. */
export const ruleSettings = z.strictObject({ credentials: z.array(credentialUsed), ...terms, tunnel });

export type RuleSettings = z.output<typeof ruleSettings>;

export const egressRuleView = z.object({
  id,
  agent: name,
  host: z.string(),
  port,
  credentials: z.array(z.object({ id, name, state: z.enum(["active", "revoked"]) })),
  ...terms,
  tunnel: z.boolean(),
  /** What to give the agent's client in place of the host's own address. A tunnel or a wildcard has none. */
  base_url: z.string().nullable(),
  created_by: name,
  created_at: time,
});

export type EgressRuleView = z.output<typeof egressRuleView>;

const request = z.strictObject({
  agent: name,
  host: ruleHost,
  port: port.optional(),
  credentials: setOf(name, 2).default([]),
  ...terms,
  tunnel: z.boolean().optional(),
});

export type EgressRequest = z.output<typeof request>;

export const portOfRule = ({ port, http }: EgressRequest): number =>
  port ?? DEFAULT_PORTS[http ? "http" : "https"];

export function schemeOfRule({ http, tunnel }: Pick<EgressRequest, "http" | "tunnel">) {
  if (tunnel) return "tcp";
  return http ? "http" : "https";
}

/** Adds a rule, or replaces the one that the agent has for that host and port. */
export const egressAdd = defineKind({
  kind: "egress.add",
  request,
  change: request.extend({ port, tunnel }),
  state: ({ tunnel, ...asked }) => ({ ...asked, port: portOfRule(asked), ...(tunnel && { tunnel }) }),
  replaces: ruleSettings.extend({ id }).nullable(),
  becomes: z.strictObject({ agent_id: id, credentials: z.array(credentialUsed), skill: name.nullable() }),
  result: egressRuleView,
  title: ({ change }) =>
    `let agent ${change.agent} ${change.tunnel ? "open tunnels to" : "reach"} ${change.host}:${change.port}`,
});

/** A host request: an agent's call has asked for a rule with no credential and no other option. */
export const egressApprove = defineKind({
  kind: "egress.approve",
  decision: "approve",
  request: z.strictObject({ agent: name, host, port }),
  result: z.object({}),
  title: ({ change }) => `reach ${change.host}:${change.port}`,
});

export const isHostRequest = ({ kind }: { kind: string }): boolean => kind === egressApprove.kind;

export const egressKinds = [egressAdd, egressApprove];

import * as z from "zod";
import { agentView } from "../kinds/agents.ts";
import { clientKeyView } from "../kinds/client-keys.ts";
import { grantState, grantView, signingKeyView } from "../kinds/delegation.ts";
import { duration, id, name, pageOf, pageQuery, scope, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

const ownerFilter = pageQuery.extend({ agent: name.optional(), person: name.optional() });

const STATEMENT_BYTES = 16_384;

const receiptView = z.object({
  id,
  at: time,
  person: name,
  agent: name,
  grant: id,
  resource: z.string(),
  statement: z.looseObject({}).describe("What the agent said"),
  receipt: z.string().describe("The countersigned JWS"),
});

export type ReceiptView = z.output<typeof receiptView>;

export const delegationApi = {
  "GET /v1/agents/{name}/client-keys": {
    summary: "List an agent's client keys, oldest first",
    query: pageQuery,
    reply: pageOf(clientKeyView),
  },
  "POST /v1/agents/{name}/client-keys/revoke": {
    summary: "Revoke one client key of an agent, or all of them",
    body: z.strictObject({ thumbprint: z.string().max(64).optional() }),
    reply: z.object({ revoked: z.array(clientKeyView) }),
  },
  "POST /v1/agents/{name}/reject": { summary: "Turn down a pending agent", reply: agentView },

  "GET /v1/grants": {
    summary: "List grants, newest first. Without workspace:read, only the caller's own.",
    query: ownerFilter.extend({ state: z.enum([...grantState.options, "any"]).default("active") }),
    reply: pageOf(grantView),
  },
  "GET /v1/grants/review": {
    summary: "List active grants that are unused or about to expire",
    query: ownerFilter.extend({ unused: duration.default("30d"), expiring: duration.default("7d") }),
    reply: pageOf(grantView.extend({ reasons: z.array(z.enum(["never used", "unused", "expiring"])) })),
  },
  "GET /v1/grants/{id}": {
    summary: "Read a grant",
    reply: grantView.extend({ usable_scopes: z.array(scope).describe("Person ∩ ceiling ∩ grant, now") }),
  },
  "POST /v1/grants/{id}/revoke": {
    summary: "Revoke a grant, and every token made from it",
    reply: grantView,
  },
  "POST /v1/grants/{id}/subject-token": {
    summary: "Get a token that the grant's agent can exchange while the grant and this login last",
    reply: z.object({ subject_token: z.string(), client_id: id, expires_at: time }),
  },

  "POST /v1/decisions": {
    summary: "Whether a delegated token may use a scope now. For a service token of its audience.",
    body: z.object({ token: z.string(), scope }),
    reply: z.object({ allowed: z.boolean(), code: z.string().optional(), detail: z.string().optional() }),
  },
  "GET /v1/signing-keys": {
    summary: "List the keys that sign delegated tokens, oldest first",
    query: pageQuery,
    reply: pageOf(signingKeyView),
  },

  "POST /v1/receipts": {
    summary: "Have an agent's signed statement countersigned. It takes a delegated token.",
    body: z.object({
      statement: z.string().max(STATEMENT_BYTES, `is over the limit of ${STATEMENT_BYTES} characters`),
    }),
    reply: receiptView,
  },
  "GET /v1/receipts": {
    summary: "List receipts, newest first. Without audit:read, only the caller's own.",
    query: ownerFilter,
    reply: pageOf(receiptView),
  },
  "GET /v1/receipts/{id}": { summary: "Read a receipt", reply: receiptView },
} satisfies Endpoints;

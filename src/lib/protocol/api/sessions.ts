import * as z from "zod";
import { id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const sessionView = z.object({
  id,
  agent: name,
  person: name.nullable(),
  state: z.enum(["active", "ended"]),
  sandboxed: z.boolean(),
  started_at: time,
  /** When the lease runs out unless it is renewed. */
  expires_at: time,
  ends_at: time,
});

const leasedTurn = sessionView.extend({ turn_token: z.string(), gateway_url: z.string() });

export type LeasedTurn = z.output<typeof leasedTurn>;

export const sessionsApi = {
  "POST /v1/sessions": {
    summary: "Start a management session for the person who is logged in",
    body: z.object({ agent: name, mcp: z.boolean().default(false).describe("It will serve an MCP client") }),
    status: 201,
    reply: leasedTurn,
  },
  "GET /v1/sessions": {
    summary: "List sessions, newest first",
    query: pageQuery.extend({ agent: name.optional() }),
    reply: pageOf(sessionView),
  },
  "GET /v1/sessions/{id}": { summary: "Read a session", reply: sessionView },
  "POST /v1/sessions/{id}/renew": { summary: "Extend a management turn's lease", reply: leasedTurn },
  "POST /v1/sessions/{id}/end": { summary: "End a session", reply: sessionView },
} satisfies Endpoints;

/** On the gateway's port, for the holder of an agent key. */
export const agentSessionsApi = {
  "POST /sessions": {
    summary: "Start a session for the key's agent",
    body: z.object({
      agent: name.optional(),
      sandboxed: z.boolean().default(false).describe("Everything that the agent runs is confined"),
      continues: id
        .optional()
        .describe("An earlier session of the same run. It must not have been ended on purpose."),
    }),
    status: 201,
    reply: leasedTurn,
  },
  "POST /sessions/{id}/renew": {
    summary: "Extend the lease of a turn that this key started",
    reply: leasedTurn,
  },
  "GET /sessions/{id}/watch": {
    summary: "Wait, for as long as `Prefer: wait` says, or until the session may not go on",
    reply: z.object({ refusal: z.object({ code: z.string(), detail: z.string() }).nullable() }),
  },
  "POST /sessions/{id}/end": { summary: "End a session that this key started", reply: sessionView },
} satisfies Endpoints;

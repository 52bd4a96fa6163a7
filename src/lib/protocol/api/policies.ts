import * as z from "zod";
import { policySummary } from "../kinds/policies.ts";
import { duration, id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import { policyRule } from "../model/policy.ts";
import type { Endpoints } from "./contract.ts";

export const DEFAULT_REPLAY_PERIOD = "90d";

export const replayQuery = z.object({
  since: duration.default(DEFAULT_REPLAY_PERIOD).describe("How far back to look, such as 7d"),
});

export const replayView = z.object({
  summary: z.string(),
  since: time,
  declined: z.number().describe("Of those that would pass, how many a person declined"),
  declined_calls: z
    .array(
      z.object({
        id,
        at: time,
        agent: name,
        gist: z.string(),
        declined_by: z.string().nullable(),
        reason: z.string().nullable(),
      }),
    )
    .describe("The latest of them. An agent wrote each gist."),
  requests: z.number().describe("Past writes at the gates that it selects"),
  would_pass: z.number(),
  would_ask: z.number(),
  approved: z.number().describe("Of those that would pass, how many a person signed for"),
  over_risk_limit: z
    .number()
    .describe("Of those that would pass, how many will ask until a person raises auto_approve_max_risk"),
  reasons: z.array(z.object({ reason: z.string(), count: z.number() })).describe("Why the rest would ask"),
});

export type Replay = z.output<typeof replayView>;

export const policyView = policySummary.extend({
  gates: z
    .array(
      z.object({ gate: z.string(), act: z.string(), risk: z.string(), asks_because: z.string().nullable() }),
    )
    .describe("Each gate that it selects, and why it would not answer for that one"),
  passed: z.object({ ever: z.number(), last_day: z.number(), last_day_sum: z.string().nullable() }),
  evidence: replayView.describe("What it would have done with the calls made during its trial"),
});

export type PolicyView = z.output<typeof policyView>;

export const policiesApi = {
  "GET /v1/policies": {
    summary: "List auto-approval policies",
    query: pageQuery,
    reply: pageOf(policySummary),
  },
  "GET /v1/policies/{name}": { summary: "Read a policy, with the evidence of its trial", reply: policyView },
  "GET /v1/policies/{name}/replay": {
    summary: "Say what a policy would have done with past requests",
    query: replayQuery,
    reply: replayView,
  },
  "POST /v1/policy-replays": {
    summary: "Say what a draft would have done with past requests. Nothing is stored.",
    query: replayQuery,
    body: policyRule,
    reply: replayView,
  },
  "POST /v1/policies/{name}/disable": {
    summary: "Turn a policy off",
    reply: policySummary.extend({ changed: z.boolean() }),
  },
} satisfies Endpoints;

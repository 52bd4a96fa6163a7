import * as z from "zod";
import { risk } from "../kinds/approvals.ts";
import { duration, name, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const DEFAULT_USAGE_PERIOD = "30d";

const requestCounts = {
  asks: z.number().describe("Writes that were put to a person"),
  approved: z.number(),
  denied: z.number(),
  unanswered: z.number().describe("Requests that are waiting, have expired, or were approved in another way"),
  by_policy: z.number().describe("Writes that a policy passed"),
  waited_ms: z.number().describe("From ask to answer, added up over those that a person answered"),
  median_wait_ms: z.number().nullable(),
};

export const usageView = z.object({
  since: time,
  agents: z.array(
    z.object({
      agent: name,
      calls: z.number().describe("Reads and writes that went ahead"),
      reads: z.number(),
      writes: z.number(),
      ...requestCounts,
    }),
  ),
  gates: z.array(
    z.object({
      skill: name,
      operation: z.string().nullable().describe("Null for the skill's writes that no gate matches"),
      act: z.string().nullable(),
      risk,
      calls: z.number().describe("Writes that went ahead"),
      ...requestCounts,
      always_approved: z.boolean().describe("People answered it often, and approved every call unchanged"),
      policy_allowed: z.boolean().describe("It is still published, and does not say auto: never"),
    }),
  ),
  more: z.boolean().describe("Whether rows were left out. The busiest come first."),
});

export type Usage = z.output<typeof usageView>;

export const usageFilter = {
  since: duration.default(DEFAULT_USAGE_PERIOD).describe("How far back to look, such as 7d"),
  agent: name.optional(),
};

export const usageApi = {
  "GET /v1/usage": {
    summary: "Count calls, approval requests, denials and waiting time, for each agent and each gate",
    query: z.object({ ...usageFilter, limit: z.coerce.number<number>().int().min(1).optional() }),
    reply: usageView,
  },
} satisfies Endpoints;

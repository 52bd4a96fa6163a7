import * as z from "zod";
import { sha256Hex } from "../../base/canonical.ts";
import { freezeReason, freezeScope } from "../kinds/freezes.ts";
import { hash, id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";
import { decisionBody, subjectView, toSignQuery } from "./proposals.ts";

const covering = z.object({ id, scope: freezeScope, target: name.nullable() });

export const freezeView = covering.extend({
  scope_id: id.nullable(),
  workspace: name.nullable(),
  state: z.enum(["active", "lifted"]),
  created_at: time,
  lifted_at: time.nullable(),
  reasons: z.array(freezeReason),
  required_quorum: z.number(),
  remaining_approvals: z.number(),
  hash,
  votes: z.array(z.object({ person: name, at: time })),
  /** The lifters when it was set. */
  eligible: z.array(name),
  /** Those of them who have not voted and still could. */
  can_vote: z.array(name),
  /** Other active freezes that cover the same agents. */
  still_frozen_by: z.array(covering),
});

export type FreezeView = z.output<typeof freezeView>;

const freezeRequest = z.object({
  scope: freezeScope.default("workspace"),
  scope_id: z.string().max(64).nullish().describe("A workspace's or an agent's name or id"),
  // An over-long reason or key must not be why a freeze fails.
  reason: z
    .string()
    .overwrite((text) => text.slice(0, 2000).toWellFormed())
    .nullish(),
  dedupe_key: z
    .string()
    .overwrite((text) => (text.length > 200 ? sha256Hex(text) : text))
    .nullish(),
});

export type FreezeRequest = z.output<typeof freezeRequest>;

export const freezesApi = {
  "POST /v1/freezes": {
    summary: "Freeze everything, a workspace or an agent",
    body: freezeRequest,
    reply: freezeView,
  },
  "POST /v1/freezes/check": {
    summary: "Try every step of a freeze except setting it",
    body: freezeRequest,
    reply: z.object({
      ok: z.literal(true),
      scope: freezeScope,
      target: name.nullable(),
      required_quorum: z.number(),
      eligible: z.array(name),
    }),
  },
  "GET /v1/freezes": {
    summary: "List freezes, newest first",
    query: pageQuery.extend({ state: z.enum(["active", "lifted", "any"]).default("any") }),
    reply: pageOf(freezeView),
  },
  "GET /v1/freezes/{id}": {
    summary: "Read a freeze, with the effect that a vote signs",
    query: toSignQuery,
    reply: freezeView.extend({ lift: subjectView }),
  },
  "POST /v1/freezes/{id}/approve-lift": {
    summary: "Add a signed vote. The voter is whoever signed it.",
    body: decisionBody,
    reply: freezeView,
  },
} satisfies Endpoints;

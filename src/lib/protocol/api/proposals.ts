import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { effectSchema } from "../model/effect.ts";
import { flag, hash, id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const subjectState = z.enum(["pending", "confirmed", "rejected", "expired"]);

export type SubjectState = z.output<typeof subjectState>;

export const subjectSummary = z.object({
  id,
  kind: z.string(),
  state: subjectState,
  title: z.string(),
  workspace: name.nullable(),
  origin: effectSchema.shape.origin,
  loosens: z.boolean(),
  hash,
  created_at: time,
  expires_at: time,
});

export type SubjectSummary = z.output<typeof subjectSummary>;

/** Anything that waits for signatures: a proposal, a call to approve, a freeze to lift, a consent. */
export const subjectView = subjectSummary.extend({
  effect: effectSchema,
  /** Information that changes over time, and so is not covered by the hash. */
  context: z.looseObject({ signed_by: z.array(name) }),
  remaining_approvals: z.number().int(),
});

export type SubjectView = z.output<typeof subjectView>;

/** Both fields are optional here so that a missing one gets its own error code. */
export const decisionBody = z.object({
  hash: z.string().max(200).optional(),
  signature: z.string().max(8192).nullish(),
});

export type DecisionBody = z.output<typeof decisionBody>;

/** With `to_sign`, a read is refused for any reason that a signature would be. */
export const toSignQuery = z.object({ to_sign: flag });

export const proposalsApi = {
  "POST /v1/proposals": {
    summary: "Propose a change. Nothing changes until it is signed.",
    body: z.strictObject({
      kind: z.string().max(64),
      request: z.unknown(),
      dry_run: z.boolean().default(false),
    }),
    // Room for a skill with every character escaped. Other kinds are held to the usual limit.
    bodyLimit: 2 * LIMITS.skillBytes + LIMITS.apiBodyBytes,
    reply: z.union([
      z.object({ proposal: subjectView }),
      z.object({ proposal: z.null(), result: z.unknown() }).describe("It would change nothing."),
    ]),
  },
  "GET /v1/proposals": {
    summary: "List proposals, newest first",
    query: pageQuery.extend({ state: z.enum([...subjectState.options, "any"]).default("pending") }),
    reply: pageOf(subjectSummary),
  },
  "GET /v1/proposals/{id}": { summary: "Read a proposal", query: toSignQuery, reply: subjectView },
  "POST /v1/proposals/{id}/confirm": {
    summary: "Add a signed decision. The last one that is needed applies the change.",
    body: decisionBody,
    reply: subjectView.extend({ result: z.unknown().optional() }),
  },
  "POST /v1/proposals/{id}/reject": {
    summary: "Reject a proposal",
    body: z.object({ reason: z.string().max(2000).optional() }),
    reply: subjectView,
  },
} satisfies Endpoints;

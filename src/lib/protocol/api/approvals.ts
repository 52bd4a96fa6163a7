import * as z from "zod";
import { extensionTimes } from "../kinds/approvals.ts";
import { id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";
import { decisionBody, subjectSummary, subjectView, toSignQuery } from "./proposals.ts";

/** `approved` means that the agent can still use the approval. An unused approval becomes `expired`. */
const approvalState = z.enum(["pending", "approved", "used", "denied", "expired"]);

export type ApprovalState = z.output<typeof approvalState>;

const requestStatus = {
  state: approvalState,
  answered_by: name.nullable(),
  reason: z.string().nullable(),
  expires_at: time,
};

const approvalSummary = subjectSummary.extend({
  ...requestStatus,
  risk: z.enum(["low", "medium", "high"]),
  /** The call and its bound fields, shortened and redacted. Only the card has the whole. */
  gist: z.string(),
  /** What an approval can be extended to, such as `order`. */
  covers: z.string().nullable(),
  /** Set if an extended approval would last for the rest of the session. */
  covers_session: z.literal(true).optional(),
});

export type ApprovalSummary = z.output<typeof approvalSummary>;

const approvalView = subjectView.extend(approvalSummary.shape);

export type ApprovalView = z.output<typeof approvalView>;

const queue = z.object({ items: z.array(approvalSummary), total: z.number() });

export type Queue = z.output<typeof queue>;

const extend = extensionTimes
  .optional()
  .describe("Extend the approval to this act on its unit, this many times");

export const approvalsApi = {
  "GET /v1/approvals": {
    summary: "List agents' requests to write or to reach a host, newest first",
    query: pageQuery.extend({ state: z.enum(["pending", "any"]).default("pending"), agent: name.optional() }),
    reply: pageOf(approvalSummary),
  },
  "GET /v1/approvals/queue": {
    summary: "Follow the oldest waiting requests as server-sent events. Each event is the whole queue.",
    stream: "text/event-stream",
    reply: queue,
  },
  "GET /v1/approvals/{id}": {
    summary: "Read a request, with the effect that an approver signs",
    query: toSignQuery.extend({ extend }),
    reply: approvalView,
  },
  "POST /v1/approvals/{id}/approve": {
    summary: "Approve a request with a signed decision",
    body: decisionBody.extend({ extend }),
    reply: approvalView,
  },
  "POST /v1/approvals/{id}/deny": {
    summary: "Deny a request, or revoke an approval that is not used up. The agent is told the reason.",
    body: z.object({ reason: z.string().max(2000).optional() }),
    reply: approvalSummary,
  },
  "POST /v1/approvals/{id}/revoke": {
    summary: "Revoke a headless token, by the id that it was issued with",
    reply: z.object({ id, changed: z.boolean() }),
  },
  "POST /v1/skills/{name}/writes-off": {
    summary: "Turn a skill's writes off",
    reply: z.object({ name, version: z.number(), writes: z.literal("off"), changed: z.boolean() }),
  },
} satisfies Endpoints;

/** How a write was approved. `ref` is the last 16 hex digits of the id of the request, token or policy. */
export const approvalReference = z.object({
  way: z.enum(["watcher", "token", "chat", "policy"]),
  ref: z.string(),
  policy: name.optional(),
  by: name.optional(),
});

export type Approval = z.output<typeof approvalReference>;

/** On the gateway's port, for an agent. It takes `Prefer: wait=SECONDS`. */
export const agentApprovalsApi = {
  "GET /approvals/{id}": {
    summary: "Tell an agent how its request stands",
    reply: z.object({ id, ...requestStatus }),
  },
} satisfies Endpoints;

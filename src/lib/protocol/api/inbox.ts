import * as z from "zod";
import { id, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

const state = z.enum(["waiting", "opened", "dismissed"]);

export const actionItemView = z.object({
  id,
  agent: name,
  title: z.string().describe("The agent's own words, which nobody has checked"),
  detail: z.string(),
  state,
  raised_at: time,
  handled_by: name.nullable(),
});

export type ActionItem = z.output<typeof actionItemView>;

export const actionItemFilter = { state: z.enum([...state.options, "any"]).default("waiting") };

export const inboxApi = {
  "GET /v1/action-items": {
    summary: "List action items, newest first",
    query: pageQuery.extend(actionItemFilter),
    reply: pageOf(actionItemView),
  },
  "GET /v1/action-items/{id}": { summary: "Read an action item", reply: actionItemView },
  "POST /v1/action-items/{id}/open": {
    summary: "Say that the caller has taken up an action item",
    reply: actionItemView,
  },
  "POST /v1/action-items/{id}/dismiss": { summary: "Dismiss an action item", reply: actionItemView },
} satisfies Endpoints;

/** On the gateway's port, for an agent. */
export const agentInboxApi = {
  "POST /action-items": {
    summary: "Ask a person to look at something. While an item waits, its title is not raised again.",
    body: z.strictObject({
      title: z.string().trim().min(1).max(200),
      detail: z.string().trim().max(4000).default(""),
    }),
    status: 201,
    reply: z.object({ id, created: z.boolean() }),
  },
} satisfies Endpoints;

import * as z from "zod";
import { webhookView } from "../kinds/webhooks.ts";
import { pageOf, pageQuery } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const webhooksApi = {
  "GET /v1/webhooks": { summary: "List webhooks", query: pageQuery, reply: pageOf(webhookView) },
  "GET /v1/webhooks/{webhook}": { summary: "Read a webhook, by its id, name or host", reply: webhookView },
  "POST /v1/webhooks/{webhook}/test": {
    summary: "Queue a test message. The webhook's `last_test` will say how it went.",
    status: 202,
    reply: z.object({ id: z.string(), message: z.string() }),
  },
} satisfies Endpoints;

import { plural } from "../../../base/text.ts";
import { webhooksApi } from "../../../protocol/api/webhooks.ts";
import { page } from "../../../store/lookup.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { add, remove } from "./changes.ts";
import { queueTest } from "./outbox.ts";
import { viewWebhook, webhookNamed, webhooksOf } from "./webhooks.ts";

const { reads, writes } = routesOf(webhooksApi);

export const webhooks: Feature = {
  kinds: [add, remove],

  routes: [
    reads("GET /v1/webhooks", workspaceReaders, (reader, { caller, query }) =>
      page(webhooksOf(reader, caller.workspace.id), ["id", "desc"], query, (row) => viewWebhook(reader, row)),
    ),

    reads("GET /v1/webhooks/{webhook}", workspaceReaders, async (reader, { caller, params }) =>
      viewWebhook(reader, await webhookNamed(reader, caller.workspace, params.webhook)),
    ),

    writes(
      "POST /v1/webhooks/{webhook}/test",
      apiCallers("settings:write"),
      async (tx, { caller, params }) => {
        const webhook = await webhookNamed(tx, caller.workspace, params.webhook);
        return { id: webhook.id, message: await queueTest(tx, webhook, caller) };
      },
    ),
  ],

  async describeRemaining(tx, workspaceId) {
    const { length } = await webhooksOf(tx, workspaceId).execute();
    return length > 0 ? plural(length, "webhook") : undefined;
  },
};

import { inboxApi } from "../../../protocol/api/inbox.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { handleItem, itemFor, listItems, viewItem } from "./action-items.ts";

const { reads, writes } = routesOf(inboxApi);

const proposers = apiCallers("proposals:create");

export const inbox: Feature = {
  routes: [
    reads("GET /v1/action-items", workspaceReaders, (reader, { caller, query }) =>
      listItems(reader, caller.workspace, query),
    ),

    reads("GET /v1/action-items/{id}", workspaceReaders, async (reader, { caller, params }) =>
      viewItem(reader, await itemFor(reader, caller.workspace, params.id)),
    ),

    writes("POST /v1/action-items/{id}/open", proposers, async (tx, { caller, params }) =>
      handleItem(tx, caller, await itemFor(tx, caller.workspace, params.id), "opened"),
    ),

    writes("POST /v1/action-items/{id}/dismiss", proposers, async (tx, { caller, params }) =>
      handleItem(tx, caller, await itemFor(tx, caller.workspace, params.id), "dismissed"),
    ),
  ],
};

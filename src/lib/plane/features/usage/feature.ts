import { usageApi } from "../../../protocol/api/usage.ts";
import type { Feature } from "../../plane.ts";
import { workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { usageOf } from "./usage.ts";

const { reads } = routesOf(usageApi);

export const usage: Feature = {
  routes: [
    reads("GET /v1/usage", workspaceReaders, (reader, { caller, query }) => usageOf(reader, caller, query)),
  ],
};

import { configApi } from "../../../protocol/api/workspaces.ts";
import type { Feature } from "../../plane.ts";
import { workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { apply } from "./apply.ts";
import { currentConfigOf } from "./current.ts";

const { reads } = routesOf(configApi);

export const config: Feature = {
  kinds: [apply],
  routes: [
    reads("GET /v1/config", workspaceReaders, (reader, { caller }) =>
      currentConfigOf(reader, caller.workspace),
    ),
  ],
};

import { Refusal } from "../../../base/errors.ts";
import { workspacesApi } from "../../../protocol/api/workspaces.ts";
import { SETTING_KEYS } from "../../../protocol/model/settings.ts";
import { pageOfList } from "../../../store/lookup.ts";
import { workspacesOf } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { set, viewSetting } from "./settings.ts";
import { workspaceKinds } from "./workspaces.ts";

const { reads } = routesOf(workspacesApi);

export const workspaces: Feature = {
  kinds: [...workspaceKinds, set],

  routes: [
    reads("GET /v1/workspaces", apiCallers(), async (reader, { caller, query }) =>
      pageOfList(await workspacesOf(reader, caller), ({ name }) => name, query),
    ),

    reads("GET /v1/workspace", apiCallers(), async (_reader, { caller }) => caller.workspace),

    reads("GET /v1/settings", workspaceReaders, async (reader, { caller, query }) => {
      const all = await Promise.all(SETTING_KEYS.map((key) => viewSetting(reader, key, caller.workspace.id)));
      return pageOfList(all, ({ key }) => key, query);
    }),

    reads("GET /v1/settings/{key}", workspaceReaders, async (reader, { caller, params }) => {
      const key = SETTING_KEYS.find((each) => each === params.key.toLowerCase());
      if (!key) throw new Refusal("not_found", "There is no such setting. See `outturn settings list`.");
      return viewSetting(reader, key, caller.workspace.id);
    }),
  ],
};

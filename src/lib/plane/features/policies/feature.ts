import { plural } from "../../../base/text.ts";
import { policiesApi } from "../../../protocol/api/policies.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { create, enable, remove } from "./changes.ts";
import { disablePolicy, dropChangedGates, listPolicies, policiesOf } from "./policies.ts";
import { replayDraft, replayNamed, showPolicy } from "./views.ts";

const { reads, writes } = routesOf(policiesApi);

export const policies: Feature = {
  kinds: [create, enable, remove],

  routes: [
    reads("GET /v1/policies", workspaceReaders, (reader, { caller, query }) =>
      listPolicies(reader, caller.workspace, query),
    ),

    reads("GET /v1/policies/{name}", workspaceReaders, (reader, { caller, params }) =>
      showPolicy(reader, caller.workspace, params.name),
    ),

    reads("GET /v1/policies/{name}/replay", workspaceReaders, (reader, { caller, params, query }) =>
      replayNamed(reader, caller.workspace, params.name, query.since),
    ),

    reads("POST /v1/policy-replays", workspaceReaders, (reader, { caller, body, query }) =>
      replayDraft(reader, caller.workspace, body, query.since),
    ),

    writes("POST /v1/policies/{name}/disable", apiCallers(), (tx, { caller, params }) =>
      disablePolicy(tx, caller, params.name),
    ),
  ],

  onSkillReplaced: dropChangedGates,

  async describeRemaining(tx, workspaceId) {
    const { length } = await policiesOf(tx, workspaceId).execute();
    return length > 0 ? plural(length, "policy", "policies") : undefined;
  },
};

import { egressApi } from "../../../protocol/api/egress.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { add } from "./add.ts";
import { approveHost } from "./approve-host.ts";
import { listRules, removeRule, ruleNamed, viewRule } from "./rules.ts";

const { reads, writes } = routesOf(egressApi);

export const egress: Feature = {
  kinds: [add, approveHost],

  routes: [
    reads("GET /v1/egress-rules", workspaceReaders, (reader, { plane, caller, query }) =>
      listRules(plane, reader, caller.workspace, query),
    ),

    reads("GET /v1/egress-rules/{rule}", workspaceReaders, async (reader, { plane, caller, params, query }) =>
      viewRule(plane, reader, await ruleNamed(reader, caller.workspace, params.rule, query.agent)),
    ),

    writes(
      "POST /v1/egress-rules/{rule}/remove",
      apiCallers("access:revoke"),
      async (tx, { plane, caller, params, body }) => {
        const rule = await ruleNamed(tx, caller.workspace, params.rule, body.agent);
        await removeRule(tx, rule, caller.actor);
        return viewRule(plane, tx, rule);
      },
    ),
  ],
};

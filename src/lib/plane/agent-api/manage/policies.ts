import { manageApi } from "../../../protocol/api/manage.ts";
import { create } from "../../features/policies/changes.ts";
import { riskLimit } from "../../features/policies/coverage.ts";
import { listPolicies } from "../../features/policies/policies.ts";
import { replayNamed, showPolicy } from "../../features/policies/views.ts";
import { usageOf } from "../../features/usage/usage.ts";
import { proposedWithHistory } from "../../signing/subject-views.ts";
import { managementCallers, manageRoutesOf } from "./callers.ts";
import { proposeAsAgent, slowManageReadsOf } from "./serving.ts";

const route = manageRoutesOf(manageApi);
const slowRead = slowManageReadsOf(manageApi);

export const managePolicyRoutes = [
  route("GET /v1/manage/policies", managementCallers, async (tx, { caller: { workspace }, query }) => ({
    ...(await listPolicies(tx, workspace, query)),
    auto_approve_max_risk: await riskLimit(tx, workspace.id),
  })),

  slowRead("GET /v1/manage/policies/{name}", (reader, { caller, params }) =>
    showPolicy(reader, caller.workspace, params.name),
  ),

  slowRead("GET /v1/manage/policies/{name}/replay", (reader, { caller, params, query }) =>
    replayNamed(reader, caller.workspace, params.name, query.since),
  ),

  route(
    "POST /v1/manage/policies",
    managementCallers,
    (tx, call) => proposeAsAgent(tx, call, create, call.body),
    proposedWithHistory,
  ),

  slowRead("GET /v1/manage/usage", (reader, { caller, query }) => usageOf(reader, caller, query)),
];

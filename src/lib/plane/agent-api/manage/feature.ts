import { manageApi } from "../../../protocol/api/manage.ts";
import { openApiDocument } from "../../../protocol/api/openapi.ts";
import { MANAGE_PREFIX } from "../../../protocol/model/names.ts";
import { page } from "../../../store/lookup.ts";
import { agentsOf, viewAgent } from "../../features/agents/agents.ts";
import { requestDetailsOf } from "../../features/approvals/views.ts";
import { bind } from "../../features/credentials/bind.ts";
import { credentialsOf, viewCredential } from "../../features/credentials/credentials.ts";
import { add } from "../../features/egress/add.ts";
import { listRules } from "../../features/egress/rules.ts";
import { itemFor, listItems, viewItem } from "../../features/inbox/action-items.ts";
import { proposalFor } from "../../features/proposals/proposals.ts";
import { listSessions } from "../../features/sessions/sessions.ts";
import type { Feature } from "../../plane.ts";
import { inState, subjectsVisibleTo, summarizeSubject } from "../../signing/subject-views.ts";
import { managementCallers, manageRoutesOf } from "./callers.ts";
import { managementSessionRoutes } from "./management-sessions.ts";
import { managePolicyRoutes } from "./policies.ts";
import { proposeAsAgent } from "./serving.ts";
import { manageSkillRoutes } from "./skills.ts";

const route = manageRoutesOf(manageApi);

export const manage: Feature = {
  routes: [
    ...managementSessionRoutes,
    ...managePolicyRoutes,
    ...manageSkillRoutes,

    route("GET /v1/manage/openapi.json", managementCallers, async (_tx, { plane }) => {
      const routes = plane.features.flatMap((feature) => feature.routes);
      return openApiDocument(
        "Outturn management",
        routes.filter(({ key }) => key.includes(` ${MANAGE_PREFIX}`)),
      );
    }),

    route("GET /v1/manage/agents", managementCallers, (tx, { caller, query }) =>
      page(agentsOf(tx, caller.workspace.id), ["name", "asc"], query, viewAgent),
    ),

    route("GET /v1/manage/egress-rules", managementCallers, (tx, { plane, caller, query }) =>
      listRules(plane, tx, caller.workspace, query),
    ),

    route("POST /v1/manage/egress-rules", managementCallers, (tx, call) =>
      proposeAsAgent(tx, call, add, call.body),
    ),

    route("GET /v1/manage/credential-bindings", managementCallers, (tx, { caller, query }) =>
      page(credentialsOf(tx, caller.workspace.id), ["id", "desc"], query, (row) => {
        const { name, state, kind, hosts } = viewCredential(row);
        return { name, state, kind, hosts };
      }),
    ),

    route("POST /v1/manage/credential-bindings", managementCallers, (tx, call) =>
      proposeAsAgent(tx, call, bind, call.body),
    ),

    route("GET /v1/manage/action-items", managementCallers, (tx, { caller, query }) =>
      listItems(tx, caller.workspace, query),
    ),

    route("GET /v1/manage/action-items/{id}", managementCallers, async (tx, { caller, params }) =>
      viewItem(tx, await itemFor(tx, caller.workspace, params.id)),
    ),

    route("GET /v1/manage/sessions", managementCallers, (tx, { caller, query }) =>
      listSessions(tx, caller, query),
    ),

    route("GET /v1/manage/queue", managementCallers, (tx, { caller, query }) => {
      const waiting = inState(subjectsVisibleTo(tx, caller, ["confirm", "approve"]), "pending", tx.now);
      return page(
        waiting,
        ["id", "desc"],
        query,
        async (subject) => ({
          ...(await summarizeSubject(tx, subject)),
          gist: subject.decision === "approve" ? (await requestDetailsOf(tx, subject)).gist : null,
        }),
        { few: true },
      );
    }),

    route("GET /v1/manage/proposals/{id}", managementCallers, async (tx, call) =>
      summarizeSubject(tx, await proposalFor(tx, call)),
    ),
  ],
};

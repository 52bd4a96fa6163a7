import type { adminAgentApi } from "./admin-agent.ts";
import type { agentsApi } from "./agents.ts";
import type { agentApprovalsApi, approvalsApi } from "./approvals.ts";
import type { auditApi } from "./audit.ts";
import type { Received } from "./contract.ts";
import type { credentialsApi, sealsApi } from "./credentials.ts";
import type { delegationApi } from "./delegation.ts";
import type { agentEgressApi, egressApi } from "./egress.ts";
import type { freezesApi } from "./freezes.ts";
import type { agentInboxApi, inboxApi } from "./inbox.ts";
import type { oauthApi } from "./oauth.ts";
import type { offlineApi } from "./offline.ts";
import type { peopleApi } from "./people.ts";
import type { policiesApi } from "./policies.ts";
import type { proposalsApi } from "./proposals.ts";
import type { agentSessionsApi, sessionsApi } from "./sessions.ts";
import type { skillsApi } from "./skills.ts";
import type { operationsApi, statusApi } from "./status.ts";
import type { tokensApi } from "./tokens.ts";
import type { toolChecksApi } from "./tool-checks.ts";
import type { usageApi } from "./usage.ts";
import type { webhooksApi } from "./webhooks.ts";
import type { configApi, workspacesApi } from "./workspaces.ts";

/** Every route that a client calls. Only types cross here, so a client loads no schema. */
export type Api = typeof adminAgentApi &
  typeof agentsApi &
  typeof agentSessionsApi &
  typeof agentApprovalsApi &
  typeof approvalsApi &
  typeof auditApi &
  typeof configApi &
  typeof credentialsApi &
  typeof delegationApi &
  typeof agentEgressApi &
  typeof egressApi &
  typeof freezesApi &
  typeof agentInboxApi &
  typeof inboxApi &
  typeof operationsApi &
  typeof oauthApi &
  typeof offlineApi &
  typeof peopleApi &
  typeof policiesApi &
  typeof proposalsApi &
  typeof sealsApi &
  typeof sessionsApi &
  typeof skillsApi &
  typeof statusApi &
  typeof tokensApi &
  typeof usageApi &
  typeof toolChecksApi &
  typeof webhooksApi &
  typeof workspacesApi;

export type ReplyOf<Key extends keyof Api> = Received<Api[Key], "reply">;

import { actionItemRoutes } from "../gateway/routes/action-items.ts";
import { turnRoutes } from "../gateway/routes/approvals.ts";
import { agentEgressRoutes } from "../gateway/routes/egress.ts";
import { agentSessionRoutes } from "../gateway/routes/sessions.ts";
import { toolRoutes } from "../gateway/routes/tools.ts";
import { manage } from "../plane/agent-api/manage/feature.ts";
import { oauth } from "../plane/agent-api/oauth/feature.ts";
import { receipts } from "../plane/agent-api/receipts/feature.ts";
import { adminAgent } from "../plane/features/admin-agent/feature.ts";
import { clients } from "../plane/features/agents/clients-feature.ts";
import { agents } from "../plane/features/agents/feature.ts";
import { approvals } from "../plane/features/approvals/feature.ts";
import { audit } from "../plane/features/audit/feature.ts";
import { config } from "../plane/features/config/feature.ts";
import { credentials } from "../plane/features/credentials/feature.ts";
import { egress } from "../plane/features/egress/feature.ts";
import { freezes } from "../plane/features/freezes/feature.ts";
import { grants } from "../plane/features/grants/feature.ts";
import { inbox } from "../plane/features/inbox/feature.ts";
import { offline } from "../plane/features/offline/feature.ts";
import { operations } from "../plane/features/operations/feature.ts";
import { people } from "../plane/features/people/feature.ts";
import { policies } from "../plane/features/policies/feature.ts";
import { proposals } from "../plane/features/proposals/feature.ts";
import { recovery } from "../plane/features/recovery/feature.ts";
import { sessions } from "../plane/features/sessions/feature.ts";
import { skills } from "../plane/features/skills/feature.ts";
import { healthRoutes, status } from "../plane/features/status/feature.ts";
import { tokens } from "../plane/features/tokens/feature.ts";
import { usage } from "../plane/features/usage/feature.ts";
import { webhooks } from "../plane/features/webhooks/feature.ts";
import { workspaces } from "../plane/features/workspaces/feature.ts";
import type { Feature } from "../plane/plane.ts";
import type { Route } from "../plane/routing/route.ts";

/** Their routes are served on the API's port. */
export const FEATURES: Feature[] = [
  adminAgent,
  agents,
  approvals,
  audit,
  clients,
  config,
  credentials,
  egress,
  freezes,
  grants,
  inbox,
  manage,
  oauth,
  operations,
  offline,
  people,
  policies,
  proposals,
  receipts,
  recovery,
  sessions,
  skills,
  status,
  tokens,
  usage,
  webhooks,
  workspaces,
];

/** Served on the gateway's port, beside the calls that it passes on. */
export const GATEWAY_ROUTES: Route[] = [
  ...actionItemRoutes,
  ...agentEgressRoutes,
  ...agentSessionRoutes,
  ...toolRoutes,
  ...turnRoutes,
  ...healthRoutes,
];

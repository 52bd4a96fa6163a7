import type { RecordTables } from "./migrations/001-record.ts";
import type { PeopleTables } from "./migrations/002-people.ts";
import type { AgentTables } from "./migrations/003-agents.ts";
import type { DecisionTables } from "./migrations/004-decisions.ts";
import type { SkillTables } from "./migrations/005-skills.ts";
import type { CredentialTables } from "./migrations/006-credentials.ts";
import type { EgressTables } from "./migrations/007-egress.ts";
import type { ApprovalTables } from "./migrations/009-approvals.ts";
import type { GrantTables } from "./migrations/012-grants.ts";
import type { OAuthTables } from "./migrations/013-oauth.ts";
import type { ArchiveTables } from "./migrations/015-archive.ts";
import type { ToolTurnTables } from "./migrations/017-tool-turns.ts";
import type { PolicyTables } from "./migrations/018-policies.ts";
import type { ActionItemTables } from "./migrations/019-action-items.ts";
import type { AdminAgentTables } from "./migrations/020-admin-agent.ts";
import type { WebhookTables } from "./migrations/021-webhooks.ts";
import type { StretchTables } from "./migrations/022-stretches.ts";
import type { SubjectPieceTables } from "./migrations/024-subject-pieces.ts";

export interface Tables
  extends RecordTables,
    AdminAgentTables,
    ActionItemTables,
    ApprovalTables,
    ArchiveTables,
    PeopleTables,
    PolicyTables,
    AgentTables,
    DecisionTables,
    SkillTables,
    CredentialTables,
    GrantTables,
    OAuthTables,
    ToolTurnTables,
    WebhookTables,
    StretchTables,
    SubjectPieceTables,
    EgressTables {}

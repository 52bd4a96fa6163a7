import type { ActionItemTables, AdminAgentTables } from "./admin-agent.ts";
import type { AgentTables, ToolTurnTables } from "./agents.ts";
import type { ApprovalTables, PolicyTables } from "./approvals.ts";
import type { ArchiveTables, AuditBlockTables, AuditTables } from "./audit.ts";
import type { CredentialTables, EgressTables } from "./credentials.ts";
import type { GrantTables, OAuthTables } from "./delegation.ts";
import type { PeopleTables } from "./people.ts";
import type { DecisionTables, SubjectPieceTables } from "./signing.ts";
import type { SkillTables } from "./skills.ts";
import type { WebhookTables } from "./webhooks.ts";

export interface Tables
  extends AuditTables,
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
    AuditBlockTables,
    SubjectPieceTables,
    EgressTables {}

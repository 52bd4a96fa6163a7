import { record } from "./001-record.ts";
import { people } from "./002-people.ts";
import { agents } from "./003-agents.ts";
import { decisions } from "./004-decisions.ts";
import { skills } from "./005-skills.ts";
import { credentials } from "./006-credentials.ts";
import { egress } from "./007-egress.ts";
import { rotation } from "./008-rotation.ts";
import { approvals } from "./009-approvals.ts";
import { grants } from "./012-grants.ts";
import { oauth } from "./013-oauth.ts";
import { archive } from "./015-archive.ts";
import { toolTurns } from "./017-tool-turns.ts";
import { policies } from "./018-policies.ts";
import { actionItems } from "./019-action-items.ts";
import { adminAgent } from "./020-admin-agent.ts";
import { webhooks } from "./021-webhooks.ts";
import { stretches } from "./022-stretches.ts";
import { rotations } from "./023-rotations.ts";
import { subjectPieces } from "./024-subject-pieces.ts";
import { sandboxedSessions } from "./025-sandboxed-sessions.ts";
import { hostRequests } from "./026-host-requests.ts";
import { unchainedEntries } from "./027-unchained-entries.ts";
import { upkeep } from "./028-upkeep.ts";
import { pendingByAgent } from "./029-pending-by-agent.ts";
import type { Migration } from "./migration.ts";

export const MIGRATIONS: Migration[] = [
  record,
  people,
  agents,
  decisions,
  skills,
  credentials,
  egress,
  rotation,
  approvals,
  grants,
  oauth,
  archive,
  toolTurns,
  policies,
  actionItems,
  adminAgent,
  webhooks,
  stretches,
  rotations,
  subjectPieces,
  sandboxedSessions,
  hostRequests,
  unchainedEntries,
  upkeep,
  pendingByAgent,
];

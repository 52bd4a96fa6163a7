import type { Migration } from "./migration.ts";

export const pendingByAgent: Migration = {
  number: 29,
  statements: () => [
    "create index subjects_pending_by_agent on subjects (agent_id, expires_at, session_id) where state = 'pending'",
  ],
};

import { type Migration, shortIdIndex } from "./migration.ts";

export const oauth: Migration = {
  number: 13,
  statements: () => [
    `create table signing_keys (
      id text primary key, wrapped text not null, created_at bigint not null, trusted_until bigint
    )`,
    "create table spent (id text primary key, keep_until bigint not null)",
    "create index spent_keep_until on spent (keep_until)",
    `create table receipts (
      id text primary key,
      workspace_id text not null references workspaces (id),
      person_id text not null references people (id),
      agent_id text not null references agents (id),
      token_id text not null,
      statement_digest text not null unique,
      receipt text not null
    )`,
    "create index receipts_workspace on receipts (workspace_id, id)",
    "create index receipts_person on receipts (person_id, workspace_id, id)",
    "create index receipts_agent on receipts (agent_id, workspace_id, id)",
    shortIdIndex("receipts"),
  ],
};

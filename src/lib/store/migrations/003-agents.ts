import { type Migration, shortIdIndex } from "./migration.ts";

export const agents: Migration = {
  number: 3,
  statements: () => [
    `create table agents (
      id text primary key,
      workspace_id text not null references workspaces (id),
      name text not null,
      state text not null,
      scopes text not null,
      created_at bigint not null,
      state_since bigint not null,
      unique (workspace_id, name)
    )`,
    shortIdIndex("agents"),
    `create table tokens (
      id text primary key,
      type text not null,
      person_id text not null references people (id),
      workspace_id text references workspaces (id),
      agent_id text references agents (id),
      name text,
      terms text not null,
      created_at bigint not null,
      expires_at bigint,
      last_used_at bigint not null,
      revoked_at bigint
    )`,
    "create index tokens_workspace on tokens (workspace_id, type, id)",
    "create index tokens_person on tokens (person_id, type, expires_at)",
    "create index tokens_agent on tokens (agent_id, workspace_id, type, id)",
    shortIdIndex("tokens"),
    `create table sessions (
      id text primary key,
      workspace_id text not null references workspaces (id),
      agent_id text not null references agents (id),
      person_id text references people (id),
      token_id text not null references tokens (id),
      private_to text,
      started_at bigint not null,
      leased_until bigint not null,
      ends_at bigint not null,
      ended_at bigint
    )`,
    "create index sessions_workspace on sessions (workspace_id, id)",
    "create index sessions_agent on sessions (agent_id, id)",
    "create index sessions_leased on sessions (leased_until) where ended_at is null",
    shortIdIndex("sessions"),
  ],
};

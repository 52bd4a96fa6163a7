import { type Migration, shortIdIndex } from "./migration.ts";

export const grants: Migration = {
  number: 12,
  statements: () => [
    `create table client_keys (
      agent_id text not null references agents (id),
      thumbprint text not null,
      jwk text not null,
      created_at bigint not null,
      revoked_at bigint,
      primary key (agent_id, thumbprint)
    )`,
    `create table registrations (
      agent_id text primary key references agents (id),
      client_name text not null,
      asked_scopes text not null,
      created_at bigint not null
    )`,
    "create index registrations_created on registrations (created_at)",
    "create index agents_pending on agents (workspace_id) where state = 'pending'",
    `create table grants (
      id text primary key,
      workspace_id text not null references workspaces (id),
      person_id text not null references people (id),
      agent_id text not null references agents (id),
      scopes text not null,
      audiences text not null,
      purpose text not null,
      created_at bigint not null,
      expires_at bigint not null,
      last_used_at bigint,
      revoked_at bigint
    )`,
    "create index grants_workspace on grants (workspace_id, id)",
    "create index grants_person on grants (person_id, workspace_id, id)",
    "create index grants_agent on grants (agent_id, workspace_id, id)",
    "create index grants_unrevoked on grants (agent_id, person_id, expires_at) where revoked_at is null",
    ...Object.entries({ workspace: "", person: "person_id,", agent: "agent_id," }).flatMap(
      ([whose, owner]) => [
        // With `last_used_at`, a review passes over a busy grant without reading its row.
        `create index grants_${whose}_expiry
        on grants (${owner} workspace_id, expires_at, id, last_used_at) where revoked_at is null`,
        `create index grants_${whose}_revoked on grants (${owner} workspace_id, id) where revoked_at is not null`,
      ],
    ),
    shortIdIndex("grants"),
  ],
};

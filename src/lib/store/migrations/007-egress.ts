import { type Migration, shortIdIndex } from "./migration.ts";

export const egress: Migration = {
  number: 7,
  statements: () => [
    `create table egress_rules (
      id text primary key,
      workspace_id text not null references workspaces (id),
      agent_id text not null references agents (id),
      host text not null,
      port bigint not null,
      scheme text not null,
      reach text not null,
      credential_ids text not null,
      own_auth text not null,
      oauth_scope text,
      wait text,
      created_by text not null,
      created_at bigint not null,
      removed_at bigint
    )`,
    "create unique index egress_rules_target on egress_rules (agent_id, host, port) where removed_at is null",
    "create index egress_rules_listed on egress_rules (workspace_id, id)",
    "create index egress_rules_agent on egress_rules (agent_id, workspace_id, id)",
    "create index egress_rules_host on egress_rules (host, workspace_id, id)",
    shortIdIndex("egress_rules"),
    `create table key_turns (
      token_id text primary key references tokens (id),
      session_id text not null references sessions (id)
    )`,
  ],
};

import type { Migration } from "./migration.ts";

export const policies: Migration = {
  number: 18,
  statements: () => [
    `create table policies (
      id text primary key,
      workspace_id text not null references workspaces (id),
      name text not null,
      rule text not null,
      state text not null,
      signed_gates text not null,
      created_by text not null,
      created_at bigint not null,
      trial_ended_at bigint,
      enabled_by text,
      unique (workspace_id, name)
    )`,
    `create table policy_uses (
      policy_id text not null references policies (id),
      number bigint not null,
      at bigint not null,
      session_id text not null,
      number_in_turn bigint not null,
      sum_before text not null,
      sum_after text not null,
      primary key (policy_id, number)
    )`,
    "create index intents_history on intents (workspace_id, id)",
    "create index policy_uses_by_time on policy_uses (policy_id, at, number)",
    "create index policy_uses_in_turn on policy_uses (policy_id, session_id, number)",
  ],
};

import { type Migration, shortIdIndex } from "./migration.ts";

export const approvals: Migration = {
  number: 9,
  statements: () => [
    `create table intents (
      id text primary key,
      workspace_id text not null references workspaces (id),
      agent_id text not null references agents (id),
      session_id text not null references sessions (id),
      fingerprint text not null,
      skill text not null,
      skill_version bigint not null,
      gates text not null,
      bound text not null,
      unlisted text not null,
      units text not null,
      gist text not null,
      outcome text not null,
      answered_by text,
      reason text,
      open_until bigint not null,
      asked_at bigint not null,
      used_at bigint
    )`,
    "create index intents_identical on intents (fingerprint, open_until)",
    "create index intents_open on intents (open_until)",
    "create index intents_in_turn on intents (session_id, outcome)",
    `create table allowances (
      id text primary key references subjects (id),
      workspace_id text not null references workspaces (id),
      agent_id text not null references agents (id),
      opens text not null,
      terms text,
      given_by text not null,
      uses_left bigint not null,
      expires_at bigint not null
    )`,
    // Every call that ever asked is a subject, and the queue must not walk them.
    "create index subjects_queued on subjects (decision, expires_at, id) where state = 'pending'",
    "create index subjects_unconfirmed on subjects (decision, id) where state != 'confirmed'",
    "create index subjects_of_agent on subjects (agent_id, id) where decision = 'approve'",
    "create index allowances_opening on allowances (opens, expires_at)",
    shortIdIndex("allowances"),
    "create index allowances_live on allowances (expires_at)",
  ],
};

import { type Migration, shortIdIndex } from "./migration.ts";

export const webhooks: Migration = {
  number: 21,
  statements: ({ sequenceType }) => [
    `create table webhooks (
      id text primary key,
      workspace_id text not null references workspaces (id),
      name text,
      terms text not null,
      sealed text,
      key_id text not null,
      queued_through bigint not null,
      busy_until bigint not null,
      last_attempt text,
      last_test text,
      delivered_at bigint,
      created_by text not null,
      created_at bigint not null,
      stopped_at bigint,
      removed_at bigint
    )`,
    shortIdIndex("webhooks"),
    `create table outbox (
      id text primary key,
      webhook_id text not null references webhooks (id),
      seq bigint,
      urgency bigint not null,
      body text not null,
      attempts bigint not null,
      due_at bigint not null,
      created_at bigint not null
    )`,
    "create index outbox_in_turn on outbox (webhook_id, urgency, due_at, seq)",
    "create index outbox_age on outbox (webhook_id, created_at)",
    // For webhooks, and for the filters of `audit list`.
    "create index audit_type on audit (type, seq)",
    "create index audit_at on audit (at, seq)",
    `create table entry_names (
      entry ${sequenceType} primary key, agent_name text, person_name text, short_session text
    )`,
    "create index audit_agent on entry_names (agent_name, entry) where agent_name is not null",
    "create index audit_person on entry_names (person_name, entry) where person_name is not null",
    "create index audit_session on entry_names (short_session, entry) where short_session is not null",
  ],
};

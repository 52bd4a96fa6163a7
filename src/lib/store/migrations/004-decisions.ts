import { type Migration, shortIdIndex } from "./migration.ts";

export const decisions: Migration = {
  number: 4,
  statements: () => [
    `create table subjects (
      id text primary key,
      decision text not null,
      kind text not null,
      state text not null,
      workspace_id text not null references workspaces (id),
      level text not null,
      private_to text,
      person_id text references people (id),
      agent_id text references agents (id),
      session_id text references sessions (id),
      hash text not null,
      outline text not null,
      created_at bigint not null,
      expires_at bigint not null,
      decided_at bigint
    )`,
    "create index subjects_listed on subjects (decision, id)",
    "create index subjects_pending on subjects (expires_at) where state = 'pending'",
    "create index subjects_session on subjects (session_id) where state = 'pending'",
    shortIdIndex("subjects"),
    `create table subject_bodies (
      subject_id text primary key references subjects (id), request text not null, effect text not null
    )`,
    `create table signatures (
      subject_id text not null references subjects (id),
      person_id text not null references people (id),
      fingerprint text not null references keys (fingerprint),
      hash text not null,
      signed text not null,
      signed_at bigint not null,
      expires_at bigint not null,
      primary key (subject_id, person_id)
    )`,
    `create table freezes (
      id text primary key,
      scope text not null,
      scope_id text not null,
      workspace_id text references workspaces (id),
      target text,
      generation bigint not null,
      quorum bigint not null,
      eligible text not null,
      created_at bigint not null,
      lifted_at bigint
    )`,
    "create unique index freezes_active on freezes (scope_id) where lifted_at is null",
    shortIdIndex("freezes"),
    `create table freeze_reasons (
      freeze_id text not null references freezes (id),
      generation bigint not null,
      given_by text not null,
      reason text,
      dedupe_key text,
      at bigint not null,
      primary key (freeze_id, generation)
    )`,
  ],
};

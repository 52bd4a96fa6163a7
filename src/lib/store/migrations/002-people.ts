import type { Migration } from "./migration.ts";

export const people: Migration = {
  number: 2,
  statements: () => [
    `create table workspaces (
      id text primary key, name text not null, created_at bigint not null, removed_at bigint
    )`,
    "create unique index workspaces_name on workspaces (name) where removed_at is null",
    "create table people (id text primary key, name text not null, created_at bigint not null, removed_at bigint)",
    "create unique index people_name on people (name) where removed_at is null",
    `create table keys (
      fingerprint text primary key,
      person_id text not null references people (id),
      public_key text not null,
      vouched_by text,
      created_at bigint not null,
      revoked_at bigint
    )`,
    "create index keys_person on keys (person_id)",
    "create table recovery_keys (public_key text primary key, created_at bigint not null)",
    `create table roles (
      workspace_id text not null references workspaces (id),
      name text not null,
      authorities text not null,
      deny text not null,
      primary key (workspace_id, name)
    )`,
    `create table role_holders (
      person_id text not null references people (id),
      level text not null,
      role text not null,
      primary key (person_id, level, role)
    )`,
    "create table settings (level text not null, key text not null, value text not null, primary key (level, key))",
  ],
};

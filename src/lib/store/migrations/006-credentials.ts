import { type Migration, shortIdIndex } from "./migration.ts";

export const credentials: Migration = {
  number: 6,
  statements: () => [
    "create table seal_keys (key_id text primary key, public_key text not null, created_at bigint not null)",
    `create table credentials (
      id text primary key,
      workspace_id text not null references workspaces (id),
      name text not null,
      binding text not null,
      sealed text,
      key_id text not null,
      created_by text not null,
      created_at bigint not null,
      revoked_at bigint
    )`,
    "create unique index credentials_name on credentials (workspace_id, name) where revoked_at is null",
    "create index credentials_listed on credentials (workspace_id, id)",
    shortIdIndex("credentials"),
  ],
};

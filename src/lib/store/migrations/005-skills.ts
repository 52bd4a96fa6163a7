import type { Migration } from "./migration.ts";

export const skills: Migration = {
  number: 5,
  statements: () => [
    `create table skills (
      workspace_id text not null references workspaces (id),
      name text not null,
      version bigint not null,
      writes text not null,
      chat_per_turn bigint not null,
      outline text not null,
      published_at bigint not null,
      removed_at bigint,
      primary key (workspace_id, name)
    )`,
    `create table skill_versions (
      workspace_id text not null references workspaces (id),
      name text not null,
      version bigint not null,
      published_at bigint not null,
      parsed text not null,
      files text not null,
      primary key (workspace_id, name, version)
    )`,
  ],
};

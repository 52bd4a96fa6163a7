import { type Migration, shortIdIndex } from "./migration.ts";

export const adminAgent: Migration = {
  number: 20,
  statements: () => [
    `create table models (
      workspace_id text primary key references workspaces (id),
      url text not null,
      model text not null,
      reach text not null,
      credential_id text references credentials (id),
      set_by text not null,
      set_at bigint not null
    )`,
    `create table transcripts (
      id text primary key,
      workspace_id text not null references workspaces (id),
      person_id text not null references people (id),
      title text not null,
      parts bigint not null,
      bytes bigint not null,
      started_at bigint not null,
      updated_at bigint not null
    )`,
    "create index transcripts_listed on transcripts (workspace_id, person_id, id)",
    shortIdIndex("transcripts"),
    `create table transcript_parts (
      transcript_id text not null references transcripts (id),
      number bigint not null,
      messages text not null,
      primary key (transcript_id, number)
    )`,
    "create table mcp_sessions (session_id text primary key references sessions (id))",
  ],
};

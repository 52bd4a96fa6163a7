import type { Migration } from "./migration.ts";

export const toolTurns: Migration = {
  number: 17,
  statements: () => [
    `create table named_turns (
      id text primary key,
      session_id text not null references sessions (id),
      stopped_at bigint
    )`,
    "create index named_turns_session on named_turns (session_id)",
    `create table handovers (
      id text primary key,
      fingerprint text not null,
      session_id text not null references sessions (id),
      yes text not null,
      expires_at bigint not null
    )`,
    "create index handovers_identical on handovers (fingerprint)",
    "create index handovers_live on handovers (expires_at)",
  ],
};

import type { Migration } from "./migration.ts";

export const upkeep: Migration = {
  number: 28,
  statements: () => [
    "alter table head add column seen_at bigint not null default 0",
    "create table clock_steps (reached bigint not null, back_to bigint not null)",
    "alter table signatures add column set_back_ms bigint not null default 0",
    // Removing a session makes the database look for every row that refers to it.
    "create index subjects_of_session on subjects (session_id) where session_id is not null",
    "create index key_turns_session on key_turns (session_id)",
    "create index handovers_session on handovers (session_id)",
  ],
};

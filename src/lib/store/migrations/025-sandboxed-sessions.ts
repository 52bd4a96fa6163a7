import type { Migration } from "./migration.ts";

export const sandboxedSessions: Migration = {
  number: 25,
  statements: () => [
    "alter table sessions add column sandboxed bigint not null default 0",
    "alter table sessions add column stopped_at bigint",
  ],
};

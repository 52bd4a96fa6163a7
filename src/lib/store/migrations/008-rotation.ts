import type { Migration } from "./migration.ts";

export const rotation: Migration = {
  number: 8,
  statements: () => [
    "alter table credentials add column fingerprint text not null default ''",
    "alter table credentials add column revision text",
    "alter table credentials add column form text",
    "alter table credentials add column rotated_by text",
    "alter table credentials add column rotated_at bigint",
    "alter table credentials add column last_used_at bigint",
    "create index credentials_by_name on credentials (name, workspace_id)",
  ],
};

import type { Migration } from "./migration.ts";

export const archive: Migration = {
  number: 15,
  statements: () => [
    `create table archived_links (
      last_seq bigint primary key, first_seq bigint not null, previous text not null, links text not null
    )`,
  ],
};

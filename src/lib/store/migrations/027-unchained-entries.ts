import type { Migration } from "./migration.ts";

export const unchainedEntries: Migration = {
  number: 27,
  statements: () => ["create table unchained (id text primary key, entries text not null)"],
};

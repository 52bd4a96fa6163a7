import type { Migration } from "./migration.ts";

export const subjectPieces: Migration = {
  number: 24,
  statements: () => [
    `create table subject_pieces (
      subject_id text not null references subjects (id),
      number bigint not null,
      json text not null,
      primary key (subject_id, number)
    )`,
  ],
};

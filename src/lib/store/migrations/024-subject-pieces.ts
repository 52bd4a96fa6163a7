import type { Migration } from "./migration.ts";

export interface SubjectPieceTables {
  /** `json` is a JSON string: a part of one of the long strings of a subject's body. */
  subject_pieces: { subject_id: string; number: number; json: string };
}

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

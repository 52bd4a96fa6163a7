import { GENESIS } from "../../protocol/formats/audit-chain.ts";
import type { Migration } from "./migration.ts";

export const record: Migration = {
  number: 1,
  statements: ({ sequenceType }) => [
    "create table head (seq bigint not null, hash text not null, changes bigint not null)",
    `insert into head values (0, '${GENESIS}', 0)`,
    `create table audit (
      seq ${sequenceType} primary key,
      at bigint not null,
      type text not null,
      visible_to text not null,
      agent text,
      person text,
      session text,
      salt text not null,
      body text not null,
      hash text not null
    )`,
    "create index audit_visible_to on audit (visible_to, seq)",
  ],
};

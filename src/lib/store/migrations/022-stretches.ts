import type { Migration } from "./migration.ts";

const WHOLE_STRETCHES = "seq <= (select max(seq) from audit) / 2048 * 2048";

export const stretches: Migration = {
  number: 22,
  statements: ({ sequenceType }) => [
    `create table stretches (
      number ${sequenceType} primary key, earliest bigint not null, latest bigint not null
    )`,
    `create table stretch_calls (
      visible_to text not null,
      stretch bigint not null,
      agent text not null,
      reads bigint not null,
      writes bigint not null
    )`,
    "create index stretch_calls_in_order on stretch_calls (stretch, visible_to)",
    `insert into stretches
      select (seq - 1) / 2048, min(at), max(at) from audit where ${WHOLE_STRETCHES} group by 1`,
    `insert into stretch_calls
      select visible_to, (seq - 1) / 2048, agent,
        count(*) filter (where type in ('call.read', 'tool.read')),
        count(*) filter (where type in ('call.write', 'tool.write'))
      from audit
      where type in ('call.read', 'tool.read', 'call.write', 'tool.write')
        and agent is not null and ${WHOLE_STRETCHES}
      group by 2, 1, 3
      order by 2, 1`,
    // The new table finds a period, and this index slowed down every commit.
    "drop index audit_at",
  ],
};

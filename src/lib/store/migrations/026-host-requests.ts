import type { Migration } from "./migration.ts";

export const hostRequests: Migration = {
  number: 26,
  statements: () => [
    `create table host_requests (
      id text primary key references subjects (id),
      agent_id text not null references agents (id),
      host text not null,
      port bigint not null,
      answered_by text,
      reason text,
      asked_at bigint not null
    )`,
    "create index host_requests_target on host_requests (agent_id, host, port, id)",
    "create index host_requests_recent on host_requests (agent_id, asked_at)",
  ],
};

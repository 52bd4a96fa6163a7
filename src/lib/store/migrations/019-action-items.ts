import { type Migration, shortIdIndex } from "./migration.ts";

export const actionItems: Migration = {
  number: 19,
  statements: () => [
    `create table action_items (
      id text primary key,
      workspace_id text not null references workspaces (id),
      agent_id text not null references agents (id),
      title text not null,
      detail text not null,
      state text not null,
      raised_at bigint not null,
      handled_by text
    )`,
    "create index action_items_listed on action_items (workspace_id, id)",
    "create index action_items_in_state on action_items (workspace_id, state, id)",
    "create index action_items_of_agent on action_items (agent_id, state)",
    shortIdIndex("action_items"),
  ],
};

import { v7 as uuid } from "uuid";
import { iso } from "../../../base/time.ts";
import type { AgentState } from "../../../protocol/kinds/agents.ts";
import { rowById } from "../../../store/by-id.ts";
import { findById, type PageHints } from "../../../store/lookup.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import type { Workspace } from "../../state/directory.ts";

export const agentsOf = (reader: Reader, workspaceId: string) =>
  reader.db.selectFrom("agents").selectAll().where("workspace_id", "=", workspaceId);

export const agentById = (reader: Reader, id: string): Promise<AgentRow> =>
  reader.cached(["agent", id], async () => {
    const agent = await rowById(reader.db, "agents", id);
    if (!agent) throw new Error(`Agent ${id} is missing`);
    return agent;
  });

/** For a page whose rows each show their agent. */
export const preloadAgents = (reader: Reader): PageHints<{ agent_id: string }> => ({
  async preload(rows) {
    const ids = [...new Set(rows.map(({ agent_id }) => agent_id))];
    for (const agent of await reader.db.selectFrom("agents").selectAll().where("id", "in", ids).execute())
      await reader.cached(["agent", agent.id], async () => agent);
  },
});

export const findAgent = (reader: Reader, workspaceId: string, name: string): Promise<AgentRow | undefined> =>
  agentsOf(reader, workspaceId).where("name", "=", name.toLowerCase()).executeTakeFirst();

/** By name, id or short id. */
export async function agentNamed(reader: Reader, workspace: Workspace, reference: string): Promise<AgentRow> {
  const agent =
    (await findAgent(reader, workspace.id, reference)) ??
    (await findById(agentsOf(reader, workspace.id), reference));
  if (!agent) throw notFound("agent", reference, workspace, "agents");
  return agent;
}

export const viewAgent = ({ id, name, state, scopes, created_at }: AgentRow) => ({
  id,
  name,
  state,
  scopes: JSON.parse(scopes) as string[],
  created_at: iso(created_at),
});

export async function insertAgent(
  tx: Tx,
  workspaceId: string,
  name: string,
  scopes: string[],
): Promise<AgentRow> {
  const agent: AgentRow = {
    id: uuid(),
    workspace_id: workspaceId,
    name,
    state: "active",
    scopes: JSON.stringify(scopes),
    created_at: tx.now,
    state_since: tx.now,
  };
  await tx.db.insertInto("agents").values(agent).execute();
  return agent;
}

export async function setAgentState(tx: Tx, id: string, state: AgentState): Promise<AgentRow> {
  await tx.db.updateTable("agents").set({ state, state_since: tx.now }).where("id", "=", id).execute();
  return agentById(tx, id);
}

import { Refusal } from "../../base/errors.ts";
import { describeScope, shortId } from "../../protocol/model/names.ts";
import type { FreezeRow } from "../../store/tables/signing.ts";
import type { Reader } from "../../store/transaction.ts";
import { PLANE_LEVEL } from "./person-roles.ts";

/** The active freezes, by the id of the workspace or agent that each covers, or by `PLANE_LEVEL`. */
export const activeFreezes = (reader: Reader): Promise<Map<string, FreezeRow>> =>
  reader.cached("freezes", async () => {
    const rows = await reader.db.selectFrom("freezes").selectAll().where("lifted_at", "is", null).execute();
    return new Map(rows.map((row) => [row.scope_id, row]));
  });

export async function refuseIfFrozen(reader: Reader, workspaceId: string, agentId: string): Promise<void> {
  refuseIfCovered(await activeFreezes(reader), workspaceId, agentId);
}

/** Refuses with the widest of the `active` freezes that covers an agent. */
export function refuseIfCovered(active: Map<string, FreezeRow>, workspaceId: string, agentId: string): void {
  const freeze = active.get(PLANE_LEVEL) ?? active.get(workspaceId) ?? active.get(agentId);
  if (!freeze) return;
  throw new Refusal(
    "frozen",
    `A person has frozen ${describeScope(freeze)}. Nothing that this agent asks for can go ahead until ` +
      `freeze ${shortId(freeze.id)} is lifted.`,
    { freeze: freeze.id },
  );
}

/** Narrows a query on a table with `workspace_id` and `agent_id` to the agents that a freeze covers. */
export const coveredBy = (freeze: FreezeRow): { workspace_id?: string; agent_id?: string } =>
  ({ global: {}, workspace: { workspace_id: freeze.scope_id }, agent: { agent_id: freeze.scope_id } })[
    freeze.scope
  ];

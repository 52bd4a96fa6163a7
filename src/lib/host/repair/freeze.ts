import { Refusal } from "../../base/errors.ts";
import { agentNamed } from "../../plane/features/agents/agents.ts";
import { viewFreeze } from "../../plane/features/freezes/freezes.ts";
import { type FreezeTarget, setFreeze } from "../../plane/features/freezes/set.ts";
import type { Plane } from "../../plane/plane.ts";
import { allWorkspaces, findWorkspace } from "../../plane/state/directory.ts";
import { PLANE_LEVEL } from "../../plane/state/person-roles.ts";
import type { FreezeRequest } from "../../protocol/api/freezes.ts";
import { DEFAULT_WORKSPACE } from "../../protocol/model/names.ts";
import type { Tx } from "../../store/transaction.ts";
import { hostActor } from "./on-host.ts";

async function targetOf(
  tx: Tx,
  { scope, scope_id = "" }: FreezeRequest,
  named: string,
): Promise<FreezeTarget> {
  const all = await allWorkspaces(tx);
  const workspace = (await findWorkspace(tx, named)) ?? (scope === "global" ? all[0] : undefined);
  if (!workspace)
    throw new Refusal("not_found", "There is no such workspace. Pass another --workspace, or --all.");
  if (scope === "global")
    return { scope, scope_id: PLANE_LEVEL, workspace_id: null, target: null, workspace };
  const { id, name } = scope === "agent" ? await agentNamed(tx, workspace, scope_id ?? "") : workspace;
  return { scope, scope_id: id, workspace_id: workspace.id, target: name, workspace };
}

/** Creates an ordinary freeze. Write access to the plane's storage is the authorization. */
export async function freezeFromHost(
  plane: Plane,
  tx: Tx,
  request: FreezeRequest,
  workspace = DEFAULT_WORKSPACE,
) {
  const target = await targetOf(tx, request, workspace);
  return viewFreeze(plane, tx, await setFreeze(plane, tx, target, request, hostActor()), target.workspace.id);
}

import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { workspaceCreate, workspaceRemove } from "../../../protocol/kinds/workspaces.ts";
import { ADMIN_AGENT, DEFAULT_WORKSPACE } from "../../../protocol/model/names.ts";
import { notes } from "../../../protocol/model/safety.ts";
import type { Tx } from "../../../store/transaction.ts";
import { noSuchWorkspace } from "../../auth/caller.ts";
import { implementKind } from "../../signing/kind.ts";
import { findWorkspace, type Workspace } from "../../state/directory.ts";
import { insertAgent } from "../agents/agents.ts";

export async function insertWorkspace(tx: Tx, name: string): Promise<Workspace> {
  const id = uuid();
  await tx.db.insertInto("workspaces").values({ id, name, created_at: tx.now, removed_at: null }).execute();
  await insertAgent(tx, id, ADMIN_AGENT, []);
  return { id, name };
}

const create = implementKind(workspaceCreate, {
  authority: "plane:admin",
  async derive(tx, { name }) {
    const present = await findWorkspace(tx, name);
    return present ? { unchanged: present } : { planeWide: true };
  },
  apply: (tx, { name }) => insertWorkspace(tx, name),
});

const remove = implementKind(workspaceRemove, {
  authority: "plane:admin",
  async derive(tx, { name }, { plane }) {
    const workspace = await findWorkspace(tx, name);
    if (!workspace) throw noSuchWorkspace(name);
    if (workspace.name === DEFAULT_WORKSPACE)
      throw new Refusal("invalid_input", "The default workspace stays.");
    const held: string[] = [];
    for (const feature of plane.features) {
      const holding = await feature.describeRemaining?.(tx, workspace.id);
      if (holding) held.push(holding);
    }
    if (held.length > 0) {
      throw new Refusal("invalid_input", `Workspace ${name} still has ${held.join(", ")}. Empty it first.`);
    }
    const safety = [notes("its entries stay in the record, where owners and lifters can export them")];
    return { replaces: { id: workspace.id }, safety, planeWide: true };
  },
  async apply(tx, { name }, { effect }) {
    await tx.db
      .updateTable("workspaces")
      .set({ removed_at: tx.now })
      .where("id", "=", effect.replaces.id)
      .execute();
    return { id: effect.replaces.id, name };
  },
});

export const workspaceKinds = [create, remove];

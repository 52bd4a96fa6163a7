import { Refusal } from "../../../base/errors.ts";
import { agentScopes } from "../../../protocol/kinds/delegation.ts";
import { loosens, tightens } from "../../../protocol/model/safety.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { Reader } from "../../../store/transaction.ts";
import { implementKind } from "../../signing/kind.ts";
import { agentById, agentNamed, viewAgent } from "./agents.ts";
import { requireApprovedAgent } from "./client-keys.ts";

/** The most that anyone can delegate to an agent. */
export const ceilingOf = (reader: Reader, agent: AgentRow): Promise<string[]> =>
  reader.cached(["ceiling", agent.id], async () => JSON.parse(agent.scopes));

export const changeCeiling = implementKind(agentScopes, {
  authority: "agents:write",
  async derive(tx, { name, add, remove }, { workspace }) {
    const both = add.find((scope) => remove.includes(scope));
    if (both) throw new Refusal("invalid_input", `The scope ${both} cannot be both added and removed.`);
    const agent = await agentNamed(tx, workspace, name);
    requireApprovedAgent(agent);
    const had = await ceilingOf(tx, agent);
    const gained = add.filter((scope) => !had.includes(scope));
    const lost = remove.filter((scope) => had.includes(scope));
    if (gained.length + lost.length === 0) return { unchanged: viewAgent(agent) };
    return {
      replaces: { id: agent.id, scopes: had },
      becomes: { scopes: [...had.filter((scope) => !lost.includes(scope)), ...gained].sort() },
      safety: [
        ...gained.map((scope) => loosens(`${agent.name} can use ${scope} wherever a grant has it`)),
        ...lost.map((scope) => tightens(`${agent.name} loses ${scope} at once, in every grant and token`)),
      ],
    };
  },
  async apply(tx, _request, { effect: { replaces, becomes } }) {
    const scopes = JSON.stringify(becomes.scopes);
    await tx.db.updateTable("agents").set({ scopes }).where("id", "=", replaces.id).execute();
    return viewAgent(await agentById(tx, replaces.id));
  },
});

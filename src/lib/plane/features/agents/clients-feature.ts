import { Refusal } from "../../../base/errors.ts";
import { clientKeyId } from "../../../crypto/client-key.ts";
import { delegationApi } from "../../../protocol/api/delegation.ts";
import { pageOfList } from "../../../store/lookup.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { agentNamed, setAgentState, viewAgent } from "./agents.ts";
import { changeCeiling } from "./ceiling.ts";
import { addClientKey, clientKeysOf, isUnrevoked, viewClientKey } from "./client-keys.ts";
import { approve, registeredAgentNamed } from "./registration.ts";

const { reads, writes } = routesOf(delegationApi);

const revokers = apiCallers("access:revoke");

/** Agents as OAuth clients: their keys, their ceilings, and those that registered themselves. */
export const clients: Feature = {
  kinds: [approve, changeCeiling, addClientKey],

  routes: [
    reads(
      "GET /v1/agents/{name}/client-keys",
      workspaceReaders,
      async (reader, { caller, params, query }) => {
        const { id } = await agentNamed(reader, caller.workspace, params.name);
        const keys = (await clientKeysOf(reader, id)).map(viewClientKey);
        return pageOfList(keys, ({ created_at, thumbprint }) => `${created_at} ${thumbprint}`, query);
      },
    ),

    writes("POST /v1/agents/{name}/client-keys/revoke", revokers, async (tx, { caller, params, body }) => {
      const agent = await agentNamed(tx, caller.workspace, params.name);
      const all = await clientKeysOf(tx, agent.id);
      const named = all.filter(
        ({ thumbprint }) =>
          (body.thumbprint ?? thumbprint) === thumbprint || body.thumbprint === clientKeyId(thumbprint),
      );
      if (body.thumbprint !== undefined && named.length === 0) {
        throw new Refusal(
          "not_found",
          `Agent ${agent.name} has no such client key. See \`outturn agents client-keys list ${agent.name}\`.`,
        );
      }
      const revoked = named.filter(isUnrevoked);
      for (const { agent_id, thumbprint } of revoked) {
        await tx.db
          .updateTable("client_keys")
          .set({ revoked_at: tx.now })
          .where(({ and }) => and({ agent_id, thumbprint }))
          .execute();
        tx.record("agent.client_key_revoke", {
          visible_to: agent.workspace_id,
          ...caller.actor,
          agent: agent.name,
          thumbprint,
          summary: `revoke a client key of agent ${agent.name}`,
        });
      }
      return { revoked: revoked.map((key) => viewClientKey({ ...key, revoked_at: tx.now })) };
    }),

    writes("POST /v1/agents/{name}/reject", revokers, async (tx, { caller, params }) => {
      const agent = await registeredAgentNamed(tx, caller.workspace, params.name);
      if (agent.state === "retired") return viewAgent(agent);
      if (agent.state !== "pending") {
        throw new Refusal(
          "already_decided",
          `Agent ${agent.name} is not pending. To stop it, run \`outturn agents suspend ${agent.name}\`.`,
        );
      }
      const summary = `reject agent ${agent.name}`;
      tx.record("agent.reject", {
        visible_to: agent.workspace_id,
        ...caller.actor,
        agent: agent.name,
        summary,
      });
      return viewAgent(await setAgentState(tx, agent.id, "retired"));
    }),
  ],
};

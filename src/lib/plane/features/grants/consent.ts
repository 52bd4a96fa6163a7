import { Refusal } from "../../../base/errors.ts";
import { parseDuration } from "../../../base/time.ts";
import { grantCreate } from "../../../protocol/kinds/delegation.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import type { GrantRow } from "../../../store/tables/delegation.ts";
import { implementKind, oneSignerWith } from "../../signing/kind.ts";
import { findPersonNamed } from "../../state/directory.ts";
import { refuseIfFrozen } from "../../state/frozen.ts";
import { agentNamed } from "../agents/agents.ts";
import { requireApprovedAgent } from "../agents/client-keys.ts";
import { grantOf, usableScopes, viewGrant } from "./grants.ts";

/** A grant is of the proposer's own scopes, so nobody else can sign it, whatever they hold. */
export const consent = implementKind(grantCreate, {
  authority: "grants:own",
  async derive(tx, request, { workspace, origin }) {
    const agent = await agentNamed(tx, workspace, request.agent);
    await refuseIfFrozen(tx, workspace.id, agent.id);
    requireApprovedAgent(agent);
    if (agent.state !== "active") {
      throw new Refusal("agent_inactive", `Agent ${agent.name} is ${agent.state}. An admin can resume it.`);
    }
    const person = await findPersonNamed(tx, origin.person ?? "");
    if (!person) throw new Refusal("forbidden", "Only a person on this plane can make a grant.");
    const { obstacle } = await usableScopes(tx, person, agent, request.scopes);
    if (obstacle) throw new Refusal("scope_denied", obstacle);

    const [scopes, audiences] = [request.scopes.join(", "), request.audiences.join(", ")];
    return {
      becomes: { agent_id: agent.id, agent: agent.name },
      signers: [[{ ...oneSignerWith("grants:own"), person: person.name }]],
      safety: [
        loosens(`for ${request.ttl}, ${agent.name} can act for ${person.name} with ${scopes}`),
        notes(
          `that holds ${audiences && `at ${audiences}, and `}for calls through the gateway whose skill ` +
            "needs one of these scopes",
        ),
      ],
    };
  },
  async apply(tx, { scopes, audiences, ttl, purpose }, { subject, workspace, effect, lastSigner: last }) {
    const row: GrantRow = {
      id: subject.id,
      workspace_id: workspace.id,
      person_id: last.person.id,
      agent_id: effect.becomes.agent_id,
      scopes: JSON.stringify(scopes),
      audiences: JSON.stringify(audiences),
      purpose,
      created_at: tx.now,
      expires_at: tx.now + (parseDuration(ttl) ?? 0),
      last_used_at: null,
      revoked_at: null,
    };
    await tx.db.insertInto("grants").values(row).execute();
    return viewGrant(tx, grantOf(row));
  },
  agentNamedIn: ({ becomes }) => becomes.agent,
});

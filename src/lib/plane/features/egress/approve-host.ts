import { Refusal } from "../../../base/errors.ts";
import { egressAdd, egressApprove } from "../../../protocol/kinds/egress.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import { implementKind } from "../../signing/kind.ts";
import { agentFor, describeReach, insertRule } from "./add.ts";
import { answerHostRequest } from "./host-requests.ts";
import { findRoute } from "./route.ts";

/**
 * A host request is signed like an approval request, and applying it adds the narrowest rule that there is.
 * Its effect does not name the host's skill, so publishing one does not void a request that waits.
 */
export const approveHost = implementKind(egressApprove, {
  authority: "egress:write",
  internal: true,
  async derive(tx, request, { workspace }) {
    const agent = await agentFor(tx, workspace, request.agent);
    if (await findRoute(tx, agent, request))
      throw new Refusal("effect_changed", `Agent ${agent.name} now has a rule for that host.`);
    return {
      safety: [
        loosens(describeReach(request)),
        notes("the rule stays until it is removed. It attaches no credential and approves no write"),
      ],
    };
  },
  async apply(tx, request, { workspace, subject, lastSigner: { person } }) {
    const agent = await agentFor(tx, workspace, request.agent);
    await insertRule(tx, egressAdd.request.parse(request), {
      workspace_id: workspace.id,
      agent_id: agent.id,
      credential_ids: "[]",
      created_by: person.name,
    });
    await answerHostRequest(tx, subject.id, { answered_by: person.name, reason: null });
    return {};
  },
});

import { Refusal } from "../../../base/errors.ts";
import { shortId } from "../../../protocol/model/names.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Reader } from "../../../store/transaction.ts";
import { activeFreezes } from "../../state/frozen.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";

/**
 * Otherwise one admin could undo a freeze with a new agent. A rule that was removed during the
 * freeze still counts, since anyone who could add the new rule could remove the old.
 */
export async function refuseFrozenCredential(
  reader: Reader,
  credential: CredentialRow,
  receiver: AgentRow,
): Promise<void> {
  const freezes = await activeFreezes(reader);
  if (freezes.size === 0) return;
  const rules = await reader.db
    .selectFrom("egress_rules")
    .select(["workspace_id", "agent_id", "removed_at"])
    .where("credential_ids", "like", `%${credential.id}%`)
    .execute();
  if (rules.some(({ agent_id, removed_at }) => agent_id === receiver.id && removed_at === null)) return;
  for (const { workspace_id, agent_id, removed_at } of rules) {
    const freeze = [PLANE_LEVEL, workspace_id, agent_id]
      .map((scope) => freezes.get(scope))
      .find((each) => each && (removed_at === null || removed_at >= each.created_at));
    if (!freeze || agent_id === receiver.id) continue;
    throw new Refusal(
      "frozen",
      `Credential ${credential.name} is held by a frozen agent, so no other agent can be given it until ` +
        `freeze ${shortId(freeze.id)} is lifted.`,
      { freeze: freeze.id },
    );
  }
}

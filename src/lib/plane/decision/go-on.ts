import { sameJson } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import type { Reader } from "../../store/transaction.ts";
import { modelPassage } from "../features/admin-agent/model-passage.ts";
import { agentById } from "../features/agents/agents.ts";
import { passageFor } from "../features/egress/passage.ts";
import { findSession, requireLeased } from "../features/sessions/sessions.ts";
import { admitAgent } from "./agent-caller.ts";
import type { Evaluation } from "./decide.ts";
import { requireScopes } from "./scope.ts";

/**
 * Throws if a call that was allowed must now stop. It allows nothing, so it needs no lock. With `byKey`, the
 * call may outlast the hour of the turn that was opened for its agent key.
 */
export async function requireMayGoOn(reader: Reader, allowed: Evaluation, byKey: boolean): Promise<void> {
  const { starterId, actor, passage, model } = allowed;
  const agent = await agentById(reader, allowed.agent.id);
  await requireScopes(reader, await admitAgent(reader, { agent, starterId, actor }), allowed.scopes ?? []);
  const session = allowed.session && (await findSession(reader, allowed.session.id));
  if (session && !(byKey && session.ended_at === null)) requireLeased(session, reader.now);
  if (model && !sameJson((await modelPassage(reader, model.workspaceId)).row, model.row))
    throw new Refusal("egress_denied", "An owner has just changed the model. Ask again.");
  if (passage && (await passageFor(reader, agent, passage.rule)).rule.id !== passage.rule.id) {
    throw new Refusal("egress_denied", "The rule that allowed this call has been replaced. Send it again.");
  }
}

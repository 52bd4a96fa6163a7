import { v7 as uuid } from "uuid";
import { HOUR } from "../../../base/time.ts";
import type { LeasedTurn } from "../../../protocol/api/sessions.ts";
import { sealManageToken } from "../../../protocol/formats/manage-seal.ts";
import type { AgentRow, SessionRow } from "../../../store/tables/agents.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import type { StoredToken } from "../../auth/token-rows.ts";
import type { Plane } from "../../plane.ts";
import { currentSealKey } from "../../state/seal-keys.ts";
import { lifetime } from "../../state/settings.ts";
import { recordInSession, viewSession } from "./sessions.ts";

const MAX_TURN_MS = 8 * HOUR;
const MAX_MANAGEMENT_TURN_MS = HOUR;

const leaseEnd = async (reader: Reader, workspaceId: string, endsAt: number): Promise<number> =>
  Math.min(endsAt, reader.now + (await lifetime(reader, "turn_ttl", workspaceId)));

/** Opens a session that the decision has allowed. One started by a login is a management session. */
export async function openSession(
  tx: Tx,
  agent: AgentRow,
  token: StoredToken,
  actor: Actor,
  { sandboxed = false } = {},
): Promise<SessionRow> {
  const manages = token.type === "login";
  const ends_at = tx.now + (manages ? MAX_MANAGEMENT_TURN_MS : MAX_TURN_MS);
  const session: SessionRow = {
    id: uuid(),
    workspace_id: agent.workspace_id,
    agent_id: agent.id,
    person_id: token.terms.trigger ? null : token.person_id,
    token_id: token.id,
    private_to: manages ? token.person_id : null,
    started_at: tx.now,
    leased_until: await leaseEnd(tx, agent.workspace_id, ends_at),
    ends_at,
    ended_at: null,
    sandboxed: sandboxed ? 1 : 0,
    stopped_at: null,
  };
  await tx.db.insertInto("sessions").values(session).execute();
  await recordInSession(tx, "session.start", session, actor);
  return session;
}

/** Extends a lease that the decision has allowed. */
export async function extendLease(tx: Tx, session: SessionRow, actor: Actor): Promise<SessionRow> {
  const leased_until = await leaseEnd(tx, session.workspace_id, session.ends_at);
  await tx.extendLease(session.id, leased_until);
  await recordInSession(tx, "session.renew", session, actor);
  return { ...session, leased_until };
}

/** Everything in a turn token comes from the session, and nothing from an earlier token. */
export async function mintTurn(plane: Plane, reader: Reader, session: SessionRow): Promise<LeasedTurn> {
  const view = await viewSession(reader, session);
  const holder = {
    jti: session.id,
    workspace: session.workspace_id,
    agent: view.agent,
    ...(session.person_id !== null &&
      view.person !== null && { sub: session.person_id, person: view.person }),
  };
  const manage = session.private_to !== null && {
    sealed: await sealManageToken(
      (await currentSealKey(reader)).public_key,
      { session: session.id, workspace: session.workspace_id },
      await plane.tokens.sign({ use: "manage", ...holder }),
    ),
  };
  const turn_token = await plane.tokens.sign({ use: "turn", ...holder, ...manage });
  return { ...view, turn_token, gateway_url: plane.gatewayUrl };
}

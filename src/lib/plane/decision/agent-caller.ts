import { Refusal } from "../../base/errors.ts";
import type { AgentRow, SessionRow } from "../../store/tables/agents.ts";
import type { Reader } from "../../store/transaction.ts";
import { type Actor, actorOf } from "../auth/actor.ts";
import { missingAuthority } from "../auth/caller.ts";
import {
  findTokenOwner,
  inactiveToken,
  isActiveToken,
  requireFreshLogin,
  requirePersonOf,
  type TokenOwner,
  unknownToken,
} from "../auth/token-owner.ts";
import { findToken, type StoredToken } from "../auth/token-rows.ts";
import type { Claims } from "../auth/token-signer.ts";
import { agentById } from "../features/agents/agents.ts";
import { findSession, requireLeased } from "../features/sessions/sessions.ts";
import { findWorkspace, type Person, type Workspace } from "../state/directory.ts";
import { requireDiskSpace } from "../state/disk-reserve.ts";
import { activeFreezes, refuseIfCovered } from "../state/frozen.ts";
import type { Delegation } from "./scope.ts";

/** An agent and the key, turn or delegated token that it calls with. None of it has been checked yet. */
export interface PresentedCredentials {
  agent: AgentRow;
  /** The id of the agent key or login that started the session. */
  tokenId: string;
  session?: SessionRow | undefined;
  delegation?: Delegation | undefined;
  actor: Actor;
}

/** An agent that is active and not frozen, with a valid key or turn. */
export interface AgentCaller extends PresentedCredentials {
  workspace: Workspace;
  token: StoredToken;
  /** Null for a trigger. */
  person: Person | null;
}

export async function presentedBy(reader: Reader, claims: Claims): Promise<PresentedCredentials> {
  const actor = actorOf(claims);
  if (claims.use === "agent") {
    const key = await findToken(reader, claims.jti);
    if (!key?.agent_id) throw unknownToken();
    return { agent: await agentById(reader, key.agent_id), tokenId: key.id, actor };
  }
  const session = await findSession(reader, claims.jti);
  if (!session) throw unknownToken();
  return { agent: await agentById(reader, session.agent_id), tokenId: session.token_id, session, actor };
}

function tokenEnded(
  { delegation, session }: PresentedCredentials,
  holder: TokenOwner | undefined,
  now: number,
): Refusal {
  if (delegation)
    return new Refusal("invalid_token", "The person has logged out. They can give a new subject token.");
  if (!session) return inactiveToken(holder, now);
  return new Refusal(
    "turn_ended",
    "This turn is over, because the login or key that started it has ended. Start a new session.",
  );
}

function personFor(
  { delegation }: PresentedCredentials,
  holder: TokenOwner,
  workspace: Workspace,
  now: number,
): Person {
  const person = requirePersonOf(holder);
  const onLogin = holder.token.type === "login";
  if (onLogin) requireFreshLogin(holder, now);
  const toRun = onLogin ? "workspace:read" : "agents:write";
  const needed = delegation ? "grants:own" : toRun;
  if (!person.access.holds(needed, workspace.id)) throw missingAuthority(person.name, needed, workspace.name);
  return person;
}

/** The first steps of every decision: the freeze, the agent's state, its turn or key, its person. */
export async function authenticateAgent(
  reader: Reader,
  presented: PresentedCredentials,
): Promise<AgentCaller> {
  const { agent, tokenId, session, delegation, actor } = presented;
  refuseIfCovered(await activeFreezes(reader), agent.workspace_id, agent.id);
  requireDiskSpace(reader);
  const workspace = await findWorkspace(reader, agent.workspace_id);
  if (!workspace || agent.state !== "active") {
    const state = workspace ? agent.state : "retired";
    throw new Refusal("agent_inactive", `Agent ${agent.name} is ${state}. Only a person can change that.`);
  }
  if (session) requireLeased(session, reader.now);
  const holder = await findTokenOwner(reader, tokenId);
  if (!isActiveToken(holder, reader.now)) throw tokenEnded(presented, holder, reader.now);
  const token = holder.token;
  const person = token.terms.trigger ? null : personFor(presented, holder, workspace, reader.now);
  return { agent, tokenId, session, delegation, actor, workspace, token, person };
}

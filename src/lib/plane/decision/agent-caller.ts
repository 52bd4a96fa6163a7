import { Refusal } from "../../base/errors.ts";
import type { AgentRow, SessionRow } from "../../store/tables/agents.ts";
import type { Reader } from "../../store/transaction.ts";
import { type Actor, actorOf } from "../auth/actor.ts";
import { lacks } from "../auth/caller.ts";
import {
  deadToken,
  findHolder,
  type Holder,
  isLive,
  personBehind,
  requireFreshLogin,
  unknownToken,
} from "../auth/holder.ts";
import { findToken, type StoredToken } from "../auth/token-rows.ts";
import type { Claims } from "../auth/token-signer.ts";
import { agentById } from "../features/agents/agents.ts";
import { findSession, requireLeased } from "../features/sessions/sessions.ts";
import { findWorkspace, type Person, type Workspace } from "../state/directory.ts";
import { requireRoom } from "../state/disk-reserve.ts";
import { activeFreezes, refuseUnder } from "../state/frozen.ts";
import type { Delegation } from "./scope.ts";

/** An agent and the key, turn or delegated token that it calls with. None of it has been checked yet. */
export interface Presented {
  agent: AgentRow;
  /** The id of the agent key or login that started the session. */
  starterId: string;
  session?: SessionRow | undefined;
  delegation?: Delegation | undefined;
  actor: Actor;
}

/** An agent that is active and not frozen, with a valid key or turn. */
export interface AgentCaller extends Presented {
  workspace: Workspace;
  starter: StoredToken;
  /** Null for a trigger. */
  person: Person | null;
}

export async function presentedBy(reader: Reader, claims: Claims): Promise<Presented> {
  const actor = actorOf(claims);
  if (claims.use === "agent") {
    const key = await findToken(reader, claims.jti);
    if (!key?.agent_id) throw unknownToken();
    return { agent: await agentById(reader, key.agent_id), starterId: key.id, actor };
  }
  const session = await findSession(reader, claims.jti);
  if (!session) throw unknownToken();
  return { agent: await agentById(reader, session.agent_id), starterId: session.token_id, session, actor };
}

function starterEnded({ delegation, session }: Presented, holder: Holder | undefined, now: number): Refusal {
  if (delegation)
    return new Refusal("invalid_token", "The person has logged out. They can give a new subject token.");
  if (!session) return deadToken(holder, now);
  return new Refusal(
    "turn_ended",
    "This turn is over, because the login or key that started it has ended. Start a new session.",
  );
}

function personFor({ delegation }: Presented, holder: Holder, workspace: Workspace, now: number): Person {
  const person = personBehind(holder);
  const onLogin = holder.token.type === "login";
  if (onLogin) requireFreshLogin(holder, now);
  const toRun = onLogin ? "workspace:read" : "agents:write";
  const needed = delegation ? "grants:own" : toRun;
  if (!person.standing.holds(needed, workspace.id)) throw lacks(person.name, needed, workspace.name);
  return person;
}

/** The first steps of every decision: the freeze, the agent's state, its turn or key, its person. */
export async function admitAgent(reader: Reader, presented: Presented): Promise<AgentCaller> {
  const { agent, starterId, session, delegation, actor } = presented;
  refuseUnder(await activeFreezes(reader), agent.workspace_id, agent.id);
  requireRoom(reader);
  const workspace = await findWorkspace(reader, agent.workspace_id);
  if (!workspace || agent.state !== "active") {
    const state = workspace ? agent.state : "retired";
    throw new Refusal("agent_inactive", `Agent ${agent.name} is ${state}. Only a person can change that.`);
  }
  if (session) requireLeased(session, reader.now);
  const holder = await findHolder(reader, starterId);
  if (!isLive(holder, reader.now)) throw starterEnded(presented, holder, reader.now);
  const starter = holder.token;
  const person = starter.terms.trigger ? null : personFor(presented, holder, workspace, reader.now);
  return { agent, starterId, session, delegation, actor, workspace, starter, person };
}

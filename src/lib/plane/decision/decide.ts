import { isDeepStrictEqual } from "node:util";
import { Refusal } from "../../base/errors.ts";
import { authorityOf, type HostAndPort } from "../../protocol/model/host-and-port.ts";
import { classifyHttp } from "../../skills/match.ts";
import { Retry } from "../../store/retry.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import { type ModelRoute, modelRouteFor } from "../features/admin-agent/model-route.ts";
import { attachedHeaderOf } from "../features/credentials/credentials.ts";
import { refuseOwnCredentials } from "../features/egress/own-credentials.ts";
import { type RuleRoute, routeFor, tunnelRouteFor } from "../features/egress/route.ts";
import { type Grant, storeGrantUse } from "../features/grants/grants.ts";
import { skillForHost } from "../features/skills/active-skills.ts";
import { canOverrideMethod, type HiddenWrite } from "../gates/inspect-read.ts";
import { type AgentCaller, authenticateAgent, type PresentedCredentials } from "./agent-caller.ts";
import { isModelCall, requireManageCall } from "./management-rule.ts";
import { type DelegatedAction, requireDelegated, requireScopes, scopesNeededBy } from "./scope.ts";
import { evaluateTool, type ToolCall } from "./tool-call.ts";
import {
  type ApprovedWrite,
  approveWrite,
  type GatedWrite,
  noSkillFor,
  requireWritesOn,
  type WriteInput,
} from "./write-gate.ts";

export interface HttpCall extends HostAndPort {
  type: "http";
  method: string;
  /** As the agent wrote it, without the query. */
  path: string;
  /** The path and the query, exactly as they will be sent. */
  target: string;
  /** Those that will be sent on, by lower-case name. The agent's token is not among them. */
  headers: Record<string, string | string[]>;
  hasBody: boolean;
  /** Whether its cookies are all harmless ones, or ones that this host set through the gateway. */
  hasKnownCookies: boolean;
  /** What was found in the body of a read, and under which conditions. */
  inspection?: { unless: string[]; hiddenWrite: HiddenWrite | undefined };
}

/** An opaque connection to one host and port. */
export interface Tunnel {
  type: "tunnel";
  host: string;
  port: number;
}

/** What an agent wants to do. `turn` is to start one, to keep one, or to be served within one. */
export type AgentAction = { type: "turn" } | DelegatedAction | HttpCall | Tunnel | ToolCall;

/** An act that has passed every check but the last: a write still needs its approval. */
export interface Evaluation extends AgentCaller {
  /** The scopes of its person that it uses, and for a skill's operation the grants that give them. */
  scopes?: string[];
  grants?: Grant[];
  /** For a call to a host. A management turn's call has none. */
  route?: RuleRoute;
  /** For a call to a host whose skill narrows redaction. */
  redact?: "attached" | undefined;
  /** For a read whose body has yet to be inspected: the conditions that would make it a write. */
  toInspect?: string[];
  /** For a management turn's call to its model. */
  model?: ModelRoute;
  /** For a write, whose skill has writes turned on. */
  gated?: GatedWrite;
  /** For a tool call that is not a declared read, and yet needs no approval. */
  exemption?: "local" | "ungoverned" | "continued";
}

export interface Allowed extends Evaluation {
  /** For a write, whose approval this transaction has used. */
  write?: ApprovedWrite;
}

export const grantIdsOf = ({ grants }: Allowed): string[] | undefined => grants?.map(({ id }) => id);

/**
 * Whether an agent may do a thing. Every enforcement point asks here. It takes a transaction because an
 * allow must not commit after a freeze, and is never cached.
 */
export async function decide(
  tx: Tx,
  presented: PresentedCredentials,
  action: AgentAction,
  input?: WriteInput,
): Promise<Allowed> {
  const allowed: Allowed = await evaluate(tx, presented, action);
  // The skill changed after the call was prepared.
  if (allowed.toInspect) throw new Retry();
  if (allowed.gated) allowed.write = await approveWrite(tx, allowed, allowed.gated, input);
  for (const grant of allowed.grants ?? []) await storeGrantUse(tx, grant);
  return allowed;
}

/**
 * What `decide` will probably find, so that a caller can read a body or open a credential beforehand. It
 * allows nothing. It is undefined where the act would be refused, which is left to `decide` to do.
 */
export const preview = (
  reader: Reader,
  presented: PresentedCredentials,
  action: AgentAction,
): Promise<Evaluation | undefined> =>
  evaluate(reader, presented, action).catch((error) => {
    if (error instanceof Refusal && error.code !== "unavailable") return undefined;
    throw error;
  });

/** The checks that only read: freeze, agent, turn or token, egress rule, read or write, scope, write flag. */
async function evaluate(
  reader: Reader,
  presented: PresentedCredentials,
  action: AgentAction,
): Promise<Evaluation> {
  const caller = await authenticateAgent(reader, presented);
  if (action.type === "turn") return caller;
  if (action.type === "delegated") return { ...caller, scopes: requireDelegated(caller, action, reader.now) };
  // The admin agent has no rules, so a management turn gets no tunnel.
  if (action.type === "tunnel")
    return { ...caller, route: await tunnelRouteFor(reader, caller.agent, action) };
  if (caller.token.type === "login") {
    if (action.type === "tool")
      throw new Refusal("forbidden", "A management turn has no tools of a workspace.");
    requireManageCall(action);
    refuseOwnCredentials(action.headers);
    return isModelCall(action)
      ? { ...caller, model: await modelRouteFor(reader, caller.workspace.id) }
      : caller;
  }
  return action.type === "tool" ? evaluateTool(reader, caller, action) : evaluateHttp(reader, caller, action);
}

async function evaluateHttp(reader: Reader, caller: AgentCaller, call: HttpCall): Promise<Evaluation> {
  const { method, path, target, headers, hasBody, inspection } = call;
  const route = await routeFor(reader, caller.agent, call);
  const { rule, credentials } = route;
  if (rule.own_auth === "refused")
    refuseOwnCredentials(headers, attachedHeaderOf(credentials), call.hasKnownCookies);

  const activeSkill = await skillForHost(reader, caller.workspace.id, call.host);
  const hiddenWrite = inspection?.hiddenWrite;
  const classified = classifyHttp(activeSkill?.skill, {
    method,
    path: target,
    headers,
    hasBody,
    hiddenWrite,
  });
  const granted = await requireScopes(reader, caller, scopesNeededBy(classified));
  const evaluation = { ...caller, ...granted, route, redact: activeSkill?.skill.redact };
  if (classified.kind === "read") {
    if (!hasBody) return evaluation;
    const unless = classified.operations.flatMap((operation) => operation.unless ?? []);
    const mayHideWrite = unless.length > 0 || canOverrideMethod(headers["content-type"]?.toString());
    const isInspected = inspection !== undefined && isDeepStrictEqual(inspection.unless, unless);
    return mayHideWrite && !isInspected ? { ...evaluation, toInspect: unless } : evaluation;
  }
  if (!activeSkill) throw noSkillFor(call.host);
  requireWritesOn(caller, activeSkill, hiddenWrite?.reason);
  const credential = credentials.at(-1);
  const to = {
    method,
    host: authorityOf({ ...route.destination, scheme: "https" }),
    path,
    query: target.slice(path.length + 1),
    headers,
    credential: credential ? { id: credential.id, name: credential.name } : null,
  };
  return { ...evaluation, gated: { skill: activeSkill.row, gates: classified.gates, to, hiddenWrite } };
}

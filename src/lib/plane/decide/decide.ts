import { Refusal } from "../../protocol/errors.ts";
import { DEFAULT_PORTS, type HostAndPort } from "../../protocol/host-and-port.ts";
import { merged } from "../../protocol/merged.ts";
import { classifyHttp, classifyTool } from "../../skills/match.ts";
import type { Tx } from "../../store/transaction.ts";
import { type ModelPassage, modelPassage } from "../admin-agent/model-passage.ts";
import { attachedHeaderOf } from "../credentials/credentials.ts";
import { refuseOwnCredentials } from "../egress/own-credentials.ts";
import { passageFor, type RulePassage } from "../egress/passage.ts";
import { type Grant, noteGrantUse } from "../grants/grants.ts";
import { skillForHost, skillForTool } from "../skills/governor.ts";
import { isPinned, type Pin, pinnedName, toolChanged } from "../skills/pins.ts";
import { type AgentCaller, admitAgent, type Presented } from "./agent-caller.ts";
import { isModelCall, requireManageCall } from "./management-rule.ts";
import { type DelegatedAct, requireDelegated, requireScopes, scopesNeededBy } from "./scope.ts";
import { type Passed, passGates, requireWritesOn, ungoverned, type Writing } from "./write-gate.ts";

export interface HttpCall extends HostAndPort {
  type: "http";
  method: string;
  /** As the agent wrote it, without the query. */
  path: string;
  /** The path and the query, exactly as they will be sent. */
  target: string;
  /** Those that will be sent on, by lower-case name. The agent's token is not among them. */
  headers: Record<string, string | string[]>;
}

export interface ToolCall {
  type: "tool";
  tool: string;
  arguments: unknown;
  /** Why the arguments have no one reading, if they have not. */
  doubt?: Refusal | undefined;
  /** These two also ask about calls that no skill governs. */
  via?: "hook" | "proxy" | undefined;
  pin?: Pin | undefined;
  /** The proxy is taking up a call that has had its yes, after the server asked for input. */
  continues?: boolean | undefined;
}

/** What an agent wants to do. `turn` is to start one, to keep one, or to be served within one. */
export type Act = { type: "turn" } | DelegatedAct | HttpCall | ToolCall;

export interface Allowed extends AgentCaller {
  /** The scopes of its person that it uses, and for a skill's operation the grants that give them. */
  scopes?: string[];
  grants?: Grant[];
  /** For a call to a host. A management turn's call has none. */
  passage?: RulePassage;
  /** For a management turn's call to its model. */
  model?: ModelPassage;
  /** For a write, whose yes this transaction has spent. */
  write?: Passed;
  /** For a tool call that is no declared read, and yet needs no yes. */
  unasked?: "ungoverned" | "continued";
}

export const grantIdsOf = ({ grants }: Allowed): string[] | undefined => grants?.map(({ id }) => id);

/**
 * Whether an agent may do a thing: every enforcement point asks here. It takes a transaction
 * because an allow is checked under the lock that a freeze takes, and it is never kept.
 */
export async function decide(tx: Tx, presented: Presented, act: Act, writing?: Writing): Promise<Allowed> {
  const caller = await admitAgent(tx, presented);
  if (act.type === "turn") return caller;
  if (act.type === "delegated") return merged(caller, { scopes: requireDelegated(caller, act, tx.now) });
  if (caller.starter.type === "login") {
    if (act.type === "tool") throw new Refusal("forbidden", "A management turn has no tools of a workspace.");
    requireManageCall(act);
    refuseOwnCredentials(act.headers);
    return isModelCall(act) ? { ...caller, model: await modelPassage(tx, caller.workspace.id) } : caller;
  }
  const allowed = await (act.type === "tool"
    ? decideTool(tx, caller, act, writing)
    : decideHttp(tx, caller, act, writing));
  for (const grant of allowed.grants ?? []) await noteGrantUse(tx, grant);
  return allowed;
}

async function decideTool(tx: Tx, caller: AgentCaller, call: ToolCall, writing?: Writing): Promise<Allowed> {
  const { via, pin } = call;
  const governor = await skillForTool(tx, caller.workspace.id, call.tool);
  if (pin && !isPinned(governor, call.tool, pin)) throw toolChanged(pin);
  if (!governor && via) return merged(caller, { unasked: "ungoverned" });
  if (!governor) throw ungoverned("that tool");
  if (call.doubt) throw call.doubt;

  const boundForProxy = via === "hook" ? pinnedName(governor, call.tool) : undefined;
  const tool = boundForProxy ?? call.tool;
  const classified = classifyTool(governor.skill, tool, call.arguments);
  const granted = await requireScopes(tx, caller, scopesNeededBy(classified));
  if (classified.kind === "read") return merged(caller, granted ?? {});
  if (pin && call.continues) {
    requireWritesOn(caller, governor);
    return { ...caller, ...granted, unasked: "continued" };
  }
  const handover = boundForProxy ? "leave" : pin && "take";
  return {
    ...caller,
    ...granted,
    write: await passGates(tx, caller, governor, classified, { tool }, writing && { ...writing, handover }),
  };
}

async function decideHttp(tx: Tx, caller: AgentCaller, call: HttpCall, writing?: Writing): Promise<Allowed> {
  const { method, path, target, headers } = call;
  const passage = await passageFor(tx, caller.agent, call);
  const { rule, credentials } = passage;
  if (rule.own_auth === "refused") refuseOwnCredentials(headers, attachedHeaderOf(credentials));

  const governor = await skillForHost(tx, caller.workspace.id, call.host);
  const classified = classifyHttp(governor?.skill, { method, path: target, headers });
  const granted = await requireScopes(tx, caller, scopesNeededBy(classified));
  if (classified.kind === "read") return merged(caller, { passage, ...granted });
  if (!governor) throw ungoverned(call.host);
  const credential = credentials.at(-1);
  const to = {
    method,
    host: rule.port === DEFAULT_PORTS.https ? rule.host : `${rule.host}:${rule.port}`,
    path,
    query: target.slice(path.length + 1),
    headers,
    credential: credential ? { id: credential.id, name: credential.name } : null,
  };
  return {
    ...caller,
    ...granted,
    passage,
    write: await passGates(tx, { ...caller, passage }, governor, classified, to, writing),
  };
}

import { isIP } from "node:net";
import { Refusal } from "../../base/errors.ts";
import { HOUR } from "../../base/time.ts";
import { classifyAddress } from "../../net/addresses.ts";
import { withoutBrackets } from "../../net/proxy.ts";
import { DEFAULT_PORTS } from "../../protocol/model/host-and-port.ts";
import { shortId, workspaceFlag } from "../../protocol/model/names.ts";
import { redactForRecord } from "../../redact/text.ts";
import { classifyHttp } from "../../skills/match.ts";
import { type Reader, RefusalThatCommits, type Tx } from "../../store/transaction.ts";
import { approveHost } from "../features/egress/approve-host.ts";
import {
  hostRequestsSince,
  latestHostRequest,
  type Target,
  waitingHostRequests,
} from "../features/egress/host-requests.ts";
import { findOwnCredential } from "../features/egress/own-credentials.ts";
import { addCommand, egressDenied, findRoute } from "../features/egress/route.ts";
import { skillForHost } from "../features/skills/active-skills.ts";
import type { Plane } from "../plane.ts";
import { subjectAuditFields } from "../signing/propose.ts";
import { deriveEffect, draftSubject, stateOf, storeSubject, subjectById } from "../signing/subjects.ts";
import { lifetime } from "../state/settings.ts";
import { type AgentCaller, authenticateAgent, type PresentedCredentials } from "./agent-caller.ts";
import type { HttpCall } from "./decide.ts";

/** For each agent. More would be a flood, in which a person stops reading. */
export const MAX_WAITING_HOSTS = 10;
export const MAX_NEW_HOSTS_PER_HOUR = 30;

/** A name with no dot, or under an ending that is kept or commonly used for private networks. */
const INTERNAL_NAME = /^[^.]*$|\.(arpa|corp|home|internal|intranet|lan|local|localdomain|localhost|private)$/;

/** Judged by how it is written. Looking a name up would already send it out. */
function looksInternal(host: string): boolean {
  const address = withoutBrackets(host);
  return isIP(address) === 0 ? INTERNAL_NAME.test(host) : classifyAddress(address).reach !== "public";
}

/** A card whose yes would not let the call through only costs attention. This keeps out most telemetry. */
async function whyYesWouldNotHelp(reader: Reader, { workspace }: AgentCaller, call: HttpCall) {
  const { host, port, method, target, headers, hasBody, hasKnownCookies } = call;
  if (looksInternal(host)) return "it is an internal host, whose rule needs --internal and an owner";
  if (port === DEFAULT_PORTS.http)
    return "plain HTTP is only for internal hosts, so the call should use HTTPS";
  if (redactForRecord(host) !== host) return "its name seems to hold a secret";
  const own = findOwnCredential(headers, undefined, hasKnownCookies);
  if (own)
    return `the call has a credential in ${own.slice(0, 64)}, so its rule needs --credential or --passthrough-auth`;
  const skill = await skillForHost(reader, workspace.id, host);
  const isWrite = classifyHttp(skill?.skill, { method, path: target, headers, hasBody }).kind === "write";
  return isWrite && skill?.row.writes !== "on"
    ? "the call is a write, which also needs a skill with its writes on"
    : undefined;
}

async function whyOverLimit(reader: Reader, agentId: string) {
  if ((await waitingHostRequests(reader, agentId)).length >= MAX_WAITING_HOSTS)
    return `${MAX_WAITING_HOSTS} of its requests for hosts are waiting already`;
  const recent = await hostRequestsSince(reader, agentId, reader.now - HOUR);
  return recent.length >= MAX_NEW_HOSTS_PER_HOUR
    ? `it has asked for ${MAX_NEW_HOSTS_PER_HOUR} hosts in the last hour`
    : undefined;
}

async function createHostRequest(plane: Plane, tx: Tx, caller: AgentCaller, target: Target): Promise<string> {
  const { agent, person, workspace, session } = caller;
  const request = { agent: agent.name, host: target.host, port: target.port };
  const origin = { person: person?.name ?? null, agent: agent.name, token: null };
  const derived = await deriveEffect(tx, approveHost, request, { plane, workspace, origin });
  if ("unchanged" in derived) throw new Error("A host request always has an effect");
  const subject = await draftSubject(tx, approveHost, derived.effect, {
    workspace_id: workspace.id,
    person_id: person?.id ?? null,
    agent_id: agent.id,
    session_id: session?.id ?? null,
    expires_at: tx.now + (await lifetime(tx, "intent_ttl", workspace.id)),
  });
  await storeSubject(tx, subject, request, derived.effect);
  const row = { id: subject.id, ...target, answered_by: null, reason: null, asked_at: tx.now };
  await tx.db.insertInto("host_requests").values(row).execute();
  const who = { agent: agent.name, person: person?.name, session: session?.id };
  tx.record("approval.requested", {
    ...who,
    ...subjectAuditFields(subject),
    host: `${target.host}:${target.port}`,
  });
  return subject.id;
}

/** The refusal of a call that has no rule. It names the one request for that host, which it raises if need be. */
async function askForHost(plane: Plane, tx: Tx, caller: AgentCaller, call: HttpCall): Promise<Refusal> {
  const { agent, workspace } = caller;
  const target = { agent_id: agent.id, host: call.host, port: call.port ?? DEFAULT_PORTS.https };
  const flag = workspaceFlag(workspace.name);
  const refusal = (standing: string, details?: object) =>
    egressDenied(
      call,
      `Agent ${agent.name} has no rule for ${target.host}:${target.port}. ${standing} add a rule with \`${addCommand(agent, call)}${flag}\`.`,
      details,
    );

  const earlier = await latestHostRequest(tx, target);
  const state = earlier && stateOf(await subjectById(tx, earlier.id), tx.now);
  if (earlier && state === "rejected") {
    const said = earlier.reason === null ? "" : ` and said "${earlier.reason}"`;
    return refusal(`${earlier.answered_by} denied it${said}, so nobody is asked again. A person can still`, {
      reason: earlier.reason,
    });
  }
  let id = state === "pending" ? earlier?.id : undefined;
  const whyNot = await whyYesWouldNotHelp(tx, caller, call);
  if (whyNot) return refusal(`Nobody was asked, because ${whyNot}. A person can`);
  const overLimit = !id && (await whyOverLimit(tx, agent.id));
  if (overLimit)
    return refusal(`Nobody was asked, because ${overLimit}. A person can`, { limit: "host_requests" });
  id ??= await createHostRequest(plane, tx, caller, target);
  const answer = `outturn approvals approve ${shortId(id)}${flag}`;
  return new RefusalThatCommits(
    refusal(
      `Request ${shortId(id)} is waiting. Try again once a person has answered it with \`${answer}\`. They can also`,
      { approval: id },
    ),
  );
}

/** Takes what `decide` threw. Where a sandboxed session lacks only a rule, it asks for one. It still refuses. */
export async function refuseOrAskForHost(
  plane: Plane,
  tx: Tx,
  presented: PresentedCredentials,
  call: HttpCall,
  error: unknown,
): Promise<never> {
  const mayAsk = error instanceof Refusal && error.code === "egress_denied" && presented.session?.sandboxed;
  if (!mayAsk || (await findRoute(tx, presented.agent, call))) throw error;
  throw await askForHost(plane, tx, await authenticateAgent(tx, presented), call);
}

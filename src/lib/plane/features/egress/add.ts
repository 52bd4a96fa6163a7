import { isIP } from "node:net";
import { v7 as uuid } from "uuid";
import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { classifyAddress } from "../../../net/addresses.ts";
import { withoutBrackets } from "../../../net/proxy.ts";
import { requireBoundHost } from "../../../protocol/formats/binding.ts";
import {
  type EgressRequest,
  egressAdd,
  portOfRule,
  type RuleSettings,
  schemeOfRule,
} from "../../../protocol/kinds/egress.ts";
import { describeHost } from "../../../protocol/model/hosts.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import { loosens, notes, type SafetyNote } from "../../../protocol/model/safety.ts";
import { isWildcard } from "../../../protocol/model/wildcards.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { CredentialRow, EgressRuleRow } from "../../../store/tables/credentials.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { implementKind, oneSignerWith } from "../../signing/kind.ts";
import type { Workspace } from "../../state/directory.ts";
import { agentNamed } from "../agents/agents.ts";
import { bindingOf, requireUnrevoked, usableCredential, viewCredential } from "../credentials/credentials.ts";
import { skillForHost } from "../skills/active-skills.ts";
import { refuseFrozenCredential } from "./frozen-credentials.ts";
import { closeHostRequests } from "./host-requests.ts";
import { credentialsOfRule, dropRule, findRule, ruleSettingsOf, viewRule } from "./rules.ts";

const invalid = (message: string) => new Refusal("invalid_input", message);

const classifyLiteralAddress = (host: string) =>
  isIP(withoutBrackets(host)) === 0 ? undefined : classifyAddress(withoutBrackets(host));

function checkTunnel({ host, port, credentials, http, passthrough_auth, wait }: EgressRequest): void {
  if (port === undefined || isWildcard(host))
    throw invalid("A tunnel is for one host and port. Give both, such as db.example.com:5432.");
  if (credentials.length > 0 || http || passthrough_auth || wait !== null)
    throw invalid("The gateway does not look into a tunnel, so it takes no other option than --internal.");
}

function checkRuleSettings(request: EgressRequest, byAgent: boolean): void {
  if (request.tunnel) checkTunnel(request);
  if (isWildcard(request.host) && request.credentials.length > 0)
    throw invalid("A wildcard rule cannot attach a credential. Add a rule for each host that needs it.");
  if (request.http && !request.internal) throw invalid("Plain HTTP is only for a host marked --internal.");
  if (request.passthrough_auth && request.credentials.length > 0) {
    throw invalid("A rule attaches a credential or passes the agent's own through. Choose one.");
  }
  if (
    byAgent &&
    (request.internal || (classifyLiteralAddress(request.host)?.reach ?? "public") !== "public")
  ) {
    throw new Refusal("forbidden", "An agent can propose rules for public hosts only. Ask an owner.");
  }
}

export async function agentFor(reader: Reader, workspace: Workspace, name: string): Promise<AgentRow> {
  const agent = await agentNamed(reader, workspace, name);
  if (agent.name === ADMIN_AGENT) throw invalid("The admin agent has one fixed rule, and takes no other.");
  if (agent.state === "retired") throw new Refusal("agent_inactive", `Agent ${agent.name} is retired.`);
  return agent;
}

function usedAs(row: CredentialRow): RuleSettings["credentials"][number] {
  const { id, name, kind, header, token_url } = viewCredential(row);
  return { id, name, kind, header, token_url };
}

async function credentialsFor(reader: Reader, workspace: Workspace, agent: AgentRow, request: EgressRequest) {
  const used: RuleSettings["credentials"] = [];
  for (const name of request.credentials) {
    const row = requireUnrevoked(await usableCredential(reader, workspace, name));
    requireBoundHost(bindingOf(row), row.name, request.host);
    await refuseFrozenCredential(reader, row, agent);
    used.push(usedAs(row));
  }
  used.sort((a, b) => (a.kind < b.kind ? -1 : 1));
  const kinds = used.map(({ kind }) => kind).join(" ");
  const isClient = kinds === "client_id client_secret" && used[0]?.token_url === used[1]?.token_url;
  if (!isClient && kinds !== "" && kinds !== "static") {
    throw invalid(
      "A rule takes one static credential, or an OAuth client's client_id and client_secret with the same " +
        "token URL, each as a --credential.",
    );
  }
  if (request.oauth_scope !== null && !isClient) throw invalid("--oauth-scope is only for an OAuth client.");
  return used;
}

export function describeReach({
  agent,
  host,
  tunnel,
}: Pick<EgressRequest, "agent" | "host" | "tunnel">): string {
  if (tunnel)
    return `tunnel: ${agent} can send anything to ${describeHost(host)}, with no gate, approval or redaction. Only the connection is recorded`;
  const hosts = isWildcard(host) ? `every host under ${describeHost(host.slice(2))}` : describeHost(host);
  return `${agent} can read from ${hosts}, and so send it whatever fits in a request`;
}

function noteOnSkill({ host, tunnel }: EgressRequest, skill: string | null): SafetyNote | null {
  if (tunnel) return skill ? loosens(`the gates of skill ${skill} do not apply in the tunnel`) : null;
  if (isWildcard(host)) return notes("writes are refused, except to a host that a skill names exactly");
  return notes(
    skill
      ? `skill ${skill} governs this host's writes`
      : "no skill declares this host, so writes are refused",
  );
}

function safetyOf(request: EgressRequest, { credentials }: RuleSettings, skill: string | null): SafetyNote[] {
  const { agent, host, internal, http, passthrough_auth } = request;
  const tokenUrl = credentials[0]?.token_url;
  const names = credentials.map(({ name }) => name).join(" and ");
  const literal = classifyLiteralAddress(host);
  return [
    loosens(describeReach(request)),
    names && loosens(`its calls there carry the rights of credential ${names}, which it never sees`),
    tokenUrl && loosens(`the client's id and secret are sent to ${describeHost(new URL(tokenUrl).hostname)}`),
    passthrough_auth && loosens(`any credential that ${agent} has of its own is passed on`),
    internal && loosens("internal: the host may have a private or loopback address"),
    http && loosens("plain HTTP: calls, with any credential, cross the network unencrypted"),
    literal !== undefined &&
      literal.reach !== "public" &&
      !(internal && literal.reach === "internal") &&
      notes(`the host is ${literal.kind}, which this rule does not open, so every call will be refused`),
    noteOnSkill(request, skill),
  ].filter((note) => typeof note === "object" && note !== null);
}

export async function insertRule(
  tx: Tx,
  request: EgressRequest,
  resolved: Pick<EgressRuleRow, "workspace_id" | "agent_id" | "credential_ids" | "created_by">,
): Promise<EgressRuleRow> {
  const rule: EgressRuleRow = {
    id: uuid(),
    ...resolved,
    host: request.host,
    port: portOfRule(request),
    scheme: schemeOfRule(request),
    reach: request.internal ? "internal" : "public",
    own_auth: request.passthrough_auth ? "passed" : "refused",
    oauth_scope: request.oauth_scope,
    wait: request.wait,
    created_at: tx.now,
    removed_at: null,
  };
  await tx.db.insertInto("egress_rules").values(rule).execute();
  await closeHostRequests(tx, rule);
  return rule;
}

export const add = implementKind(egressAdd, {
  authority: "egress:write",
  agentMayPropose: true,
  async derive(tx, request, { plane, workspace, origin }) {
    checkRuleSettings(request, origin.agent !== null);
    const agent = await agentFor(tx, workspace, request.agent);
    const credentials = await credentialsFor(tx, workspace, agent, request);
    const { internal, http, passthrough_auth, oauth_scope, wait, tunnel } = request;
    const terms = {
      credentials,
      internal,
      http,
      passthrough_auth,
      oauth_scope,
      wait,
      ...(tunnel && { tunnel }),
    };

    const rule = await findRule(tx, agent.id, request.host, portOfRule(request));
    const present = rule && {
      credentials: (await credentialsOfRule(tx, rule)).map(usedAs),
      ...ruleSettingsOf(rule),
    };
    if (rule && sameJson(present, terms)) return { unchanged: await viewRule(plane, tx, rule) };
    const skill = (await skillForHost(tx, workspace.id, request.host))?.row.name ?? null;
    return {
      replaces: rule && present ? { id: rule.id, ...present } : null,
      becomes: { agent_id: agent.id, credentials, skill },
      safety: safetyOf({ ...request, agent: agent.name }, terms, skill),
      ...(internal && { signers: [[oneSignerWith("egress:write", "plane:admin")]] }),
    };
  },
  async apply(tx, request, { plane, workspace, effect, lastSigner: last }) {
    if (effect.replaces) await dropRule(tx, effect.replaces.id);
    const rule = await insertRule(tx, request, {
      workspace_id: workspace.id,
      agent_id: effect.becomes.agent_id,
      credential_ids: JSON.stringify(effect.becomes.credentials.map(({ id }) => id)),
      created_by: last.person.name,
    });
    return viewRule(plane, tx, rule);
  },
});

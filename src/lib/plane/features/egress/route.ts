import { Refusal } from "../../../base/errors.ts";
import type { Destination } from "../../../net/vet.ts";
import { DEFAULT_PORTS, type HostAndPort } from "../../../protocol/model/host-and-port.ts";
import { wildcardsOver } from "../../../protocol/model/wildcards.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { CredentialRow, EgressRuleRow } from "../../../store/tables/credentials.ts";
import type { Reader } from "../../../store/transaction.ts";
import { requireUnrevoked } from "../credentials/credentials.ts";
import { credentialsOfRule, findRule } from "./rules.ts";

/** Where a call goes and what is attached to it: all that the gateway needs in order to send it. */
export interface EgressRoute {
  workspaceId: string;
  destination: Destination;
  /** One static credential, an OAuth client's id and then its secret, or none. */
  credentials: CredentialRow[];
  oauthScope: string | null;
}

export interface RuleRoute extends EgressRoute {
  rule: EgressRuleRow;
}

/** `host` is the one that was called, where the rule is a wildcard. */
export const routeOfRule = async (
  reader: Reader,
  rule: EgressRuleRow,
  host = rule.host,
): Promise<RuleRoute> => ({
  rule,
  workspaceId: rule.workspace_id,
  destination: { host, port: rule.port, tls: rule.scheme === "https", internal: rule.reach === "internal" },
  credentials: await credentialsOfRule(reader, rule),
  oauthScope: rule.oauth_scope,
});

/**
 * The narrowest wildcard over a host. Removing a rule takes no signature and so must open nothing: a
 * wildcard does not take over from a narrower rule that was removed after it was signed.
 */
async function findWildcardRule(reader: Reader, agent_id: string, host: string, port: number) {
  const hosts = [host, ...wildcardsOver(host)];
  const rules = await reader.db
    .selectFrom("egress_rules")
    .selectAll()
    .where(({ and }) => and({ agent_id, port }))
    .where("host", "in", hosts)
    .execute();
  let lastRemoval = 0;
  for (const rule of hosts.flatMap((each) => rules.filter((rule) => rule.host === each))) {
    if (rule.removed_at === null && rule.created_at >= lastRemoval) return rule;
    lastRemoval = Math.max(lastRemoval, rule.removed_at ?? 0);
  }
  return undefined;
}

/** No port means 443, or 80 for a rule that was added as `HOST --http`. */
async function ruleBy(find: typeof findRule, reader: Reader, agentId: string, { host, port }: HostAndPort) {
  const rule = await find(reader, agentId, host, port ?? DEFAULT_PORTS.https);
  if (rule || port !== undefined) return rule;
  const plain = await find(reader, agentId, host, DEFAULT_PORTS.http);
  return plain?.scheme === "http" ? plain : undefined;
}

/** The agent's rule for a host, be it for calls or a tunnel. An exact rule wins over a wildcard. */
export const findRoute = (reader: Reader, agent: AgentRow, place: HostAndPort) =>
  reader.cached(`route ${agent.id} ${place.host} ${place.port}`, async () => {
    const rule =
      (await ruleBy(findRule, reader, agent.id, place)) ??
      (await ruleBy(findWildcardRule, reader, agent.id, place));
    return rule && routeOfRule(reader, rule, place.host);
  });

export const addCommand = (agent: AgentRow, { host, port }: HostAndPort): string =>
  `outturn egress add ${port === undefined || port === DEFAULT_PORTS.https ? host : `${host}:${port}`} --agent ${agent.name}`;

export const egressDenied = ({ host, port = DEFAULT_PORTS.https }: HostAndPort, message: string, more = {}) =>
  new Refusal("egress_denied", message, { host, port, ...more });

/** The agent's rule for HTTP calls to a host, with its credentials still good. */
export async function routeFor(reader: Reader, agent: AgentRow, place: HostAndPort): Promise<RuleRoute> {
  const route = await findRoute(reader, agent, place);
  if (!route) {
    throw egressDenied(
      place,
      `Agent ${agent.name} has no rule for that host and port. A person can add one with \`${addCommand(agent, place)}\`.`,
    );
  }
  if (route.rule.scheme === "tcp") {
    throw egressDenied(
      place,
      `The rule of agent ${agent.name} for that host and port is a tunnel, which takes no calls under /to/. ` +
        `Connect to it under \`outturn run\`, or replace it with \`${addCommand(agent, place)}\`.`,
    );
  }
  for (const credential of route.credentials) requireUnrevoked(credential);
  return route;
}

/** The agent's rule for an opaque connection to a host and port. */
export async function tunnelRouteFor(
  reader: Reader,
  agent: AgentRow,
  place: { host: string; port: number },
): Promise<RuleRoute> {
  const route = await findRoute(reader, agent, place);
  if (route?.rule.scheme === "tcp") return route;
  throw egressDenied(
    place,
    `Agent ${agent.name} has no tunnel to that host and port. A person can add one with ` +
      `\`outturn egress add ${place.host}:${place.port} --agent ${agent.name} --tunnel\`.`,
  );
}

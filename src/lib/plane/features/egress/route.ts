import { Refusal } from "../../../base/errors.ts";
import type { Destination } from "../../../net/vet.ts";
import { DEFAULT_PORTS, type HostAndPort } from "../../../protocol/model/host-and-port.ts";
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

export const routeOfRule = async (reader: Reader, rule: EgressRuleRow): Promise<RuleRoute> => ({
  rule,
  workspaceId: rule.workspace_id,
  destination: {
    host: rule.host,
    port: rule.port,
    tls: rule.scheme === "https",
    internal: rule.reach === "internal",
  },
  credentials: await credentialsOfRule(reader, rule),
  oauthScope: rule.oauth_scope,
});

const findRoute = (reader: Reader, agentId: string, host: string, port: number) =>
  reader.cached(`route ${agentId} ${host} ${port}`, async () => {
    const rule = await findRule(reader, agentId, host, port);
    return rule && routeOfRule(reader, rule);
  });

/** The agent's rule for a host, with its credentials still good. No port means its scheme's own. */
export async function routeFor(
  reader: Reader,
  agent: AgentRow,
  { host, port }: HostAndPort,
): Promise<RuleRoute> {
  const route =
    (await findRoute(reader, agent.id, host, port ?? DEFAULT_PORTS.https)) ??
    (port === undefined ? await findPlainHttpRoute(reader, agent.id, host) : undefined);
  if (!route) {
    const place = port === undefined ? host : `${host}:${port}`;
    throw new Refusal(
      "egress_denied",
      `Agent ${agent.name} has no rule for that host and port. A person can add one with ` +
        `\`outturn egress add ${place} --agent ${agent.name}\`.`,
    );
  }
  for (const credential of route.credentials) requireUnrevoked(credential);
  return route;
}

/** A rule that was added as `HOST --http` is called without a port too. */
async function findPlainHttpRoute(reader: Reader, agentId: string, host: string) {
  const route = await findRoute(reader, agentId, host, DEFAULT_PORTS.http);
  return route?.destination.tls ? undefined : route;
}

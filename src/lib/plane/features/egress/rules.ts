import { sql } from "kysely";
import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { CALL_PREFIX } from "../../../protocol/api/egress.ts";
import type { EgressRuleView } from "../../../protocol/kinds/egress.ts";
import { authorityOf, parseRuleTarget } from "../../../protocol/model/host-and-port.ts";
import { isWildcard } from "../../../protocol/model/wildcards.ts";
import { findById, type PageRequest, page } from "../../../store/lookup.ts";
import type { CredentialRow, EgressRuleRow } from "../../../store/tables/credentials.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import { notFound } from "../../auth/caller.ts";
import type { Plane } from "../../plane.ts";
import type { Workspace } from "../../state/directory.ts";
import { agentById, agentNamed, preloadAgents } from "../agents/agents.ts";
import { credentialById } from "../credentials/credentials.ts";

export const liveRules = (reader: Reader) =>
  reader.db.selectFrom("egress_rules").selectAll().where("removed_at", "is", sql.lit(null));

export const rulesOf = (reader: Reader, workspaceId: string) =>
  liveRules(reader).where("workspace_id", "=", workspaceId);

export const findRule = (reader: Reader, agent_id: string, host: string, port: number) =>
  liveRules(reader)
    .where(({ and }) => and({ agent_id, host, port }))
    .executeTakeFirst();

export async function credentialsOfRule(reader: Reader, rule: EgressRuleRow): Promise<CredentialRow[]> {
  const rows: CredentialRow[] = [];
  for (const id of JSON.parse(rule.credential_ids)) rows.push(await credentialById(reader, id));
  return rows;
}

/** By id, or by `HOST[:PORT]` where that names one rule. */
export async function ruleNamed(
  reader: Reader,
  workspace: Workspace,
  reference: string,
  agent: string | undefined,
): Promise<EgressRuleRow> {
  let rules = rulesOf(reader, workspace.id);
  if (agent) rules = rules.where("agent_id", "=", (await agentNamed(reader, workspace, agent)).id);
  const byId = await findById(rules, reference);
  if (byId) return byId;
  const place = parseRuleTarget(reference);
  if (place?.port) rules = rules.where("port", "=", place.port);
  const [rule, other] = place ? await rules.where("host", "=", place.host).limit(2).execute() : [];
  if (!rule) throw notFound("egress rule for", reference, workspace, "egress");
  if (!other) return rule;
  throw new Refusal(
    "invalid_input",
    `More than one rule is for ${rule.host}. Add the port or --agent, or give an id from \`outturn egress list\`.`,
  );
}

export const ruleSettingsOf = (rule: EgressRuleRow) => ({
  internal: rule.reach === "internal",
  http: rule.scheme === "http",
  passthrough_auth: rule.own_auth === "passed",
  oauth_scope: rule.oauth_scope,
  wait: rule.wait,
  ...(rule.scheme === "tcp" && { tunnel: true as const }),
});

const baseUrlOf = ({ gatewayUrl }: Plane, rule: EgressRuleRow): string | null =>
  rule.scheme === "tcp" || isWildcard(rule.host)
    ? null
    : gatewayUrl + CALL_PREFIX + authorityOf({ ...rule, scheme: "https" });

export const viewRule = async (
  plane: Plane,
  reader: Reader,
  rule: EgressRuleRow,
): Promise<EgressRuleView> => ({
  id: rule.id,
  agent: (await agentById(reader, rule.agent_id)).name,
  host: rule.host,
  port: rule.port,
  credentials: (await credentialsOfRule(reader, rule)).map(({ id, name, revoked_at }) => ({
    id,
    name,
    state: revoked_at === null ? "active" : "revoked",
  })),
  ...ruleSettingsOf(rule),
  tunnel: rule.scheme === "tcp",
  base_url: baseUrlOf(plane, rule),
  created_by: rule.created_by,
  created_at: iso(rule.created_at),
});

export async function dropRule(tx: Tx, id: string): Promise<void> {
  await tx.db.updateTable("egress_rules").set({ removed_at: tx.now }).where("id", "=", id).execute();
}

export async function removeRule(tx: Tx, rule: EgressRuleRow, actor: Actor): Promise<void> {
  const { name } = await agentById(tx, rule.agent_id);
  await dropRule(tx, rule.id);
  tx.record("egress.remove", {
    visible_to: rule.workspace_id,
    ...actor,
    agent: name,
    subject: rule.id,
    host: authorityOf(rule),
    summary: `remove the rule of agent ${name} for ${authorityOf(rule)}`,
  });
}

export async function listRules(
  plane: Plane,
  reader: Reader,
  workspace: Workspace,
  query: PageRequest & { agent?: string | undefined; host?: string | undefined },
) {
  let rules = rulesOf(reader, workspace.id);
  if (query.agent)
    rules = rules.where("agent_id", "=", (await agentNamed(reader, workspace, query.agent)).id);
  if (query.host) rules = rules.where("host", "=", query.host);
  return page(rules, ["id", "desc"], query, (rule) => viewRule(plane, reader, rule), preloadAgents(reader));
}

import { type Config, type CurrentConfig, keyOf } from "../../../protocol/model/config.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Workspace } from "../../state/directory.ts";
import { agentsOf } from "../agents/agents.ts";
import { findLiveCredential } from "../credentials/credentials.ts";
import { credentialsOfRule, liveRules, ruleSettingsOf, rulesOf } from "../egress/rules.ts";
import { gatesCoveredBy, gatesOf } from "../policies/coverage.ts";
import { policiesOf, ruleOf, signedGatesOf } from "../policies/policies.ts";
import { skillsOf, versionOf } from "../skills/skills.ts";

/** A rule holds a credential by id, so one sealed later under the same name is another. */
const wasReplaced = async (reader: Reader, { revoked_at, workspace_id, name }: CredentialRow) =>
  revoked_at !== null && (await findLiveCredential(reader, workspace_id, name)) !== undefined;

/** The names that a folder has. An empty one stands in, since no database takes an empty list. */
const namesIn = ({ agents, skills, egress, policies }: Config) => ({
  agents: ["", ...new Set([...agents.map(keyOf), ...egress.map(({ agent }) => agent)])],
  skills: ["", ...skills.map(keyOf)],
  policies: ["", ...policies.map(keyOf)],
});

/**
 * Suspended agents are in it, and pending and retired ones are not. Nothing in it is a secret.
 * With `within`, it leaves out what that folder does not name, and so does not grow with the workspace.
 */
export async function currentConfigOf(
  reader: Reader,
  { id }: Workspace,
  within?: Config,
): Promise<CurrentConfig> {
  const config: Config = { agents: [], skills: [], egress: [], policies: [] };
  const stale: CurrentConfig["stale"] = { egress: [], policies: [] };
  let live = agentsOf(reader, id)
    .where("state", "in", ["active", "suspended"])
    .where("name", "!=", ADMIN_AGENT)
    .clearSelect();
  let [skills, rules, policies] = [skillsOf(reader, id), rulesOf(reader, id), policiesOf(reader, id)];
  if (within) {
    const named = namesIn(within);
    live = live.where("name", "in", named.agents);
    skills = skills.where("name", "in", named.skills);
    rules = liveRules(reader).where("agent_id", "in", live.select("id"));
    policies = policies.where("name", "in", named.policies);
  }

  const agents = await live.select(["id", "name", "scopes"]).orderBy("name").execute();
  config.agents = agents.map(({ name, scopes }) => ({ name, scopes: JSON.parse(scopes) }));

  for (const row of await skills.orderBy("name").execute()) {
    const { files } = await versionOf(reader, row);
    config.skills.push({ name: row.name, files, writes: row.writes === "on" });
  }

  const names = new Map(agents.map((row) => [row.id, row.name]));
  for (const row of await rules.orderBy("host").orderBy("port").orderBy("id").execute()) {
    const agent = names.get(row.agent_id);
    if (agent === undefined) continue;
    const used = await credentialsOfRule(reader, row);
    const rule = {
      agent,
      host: row.host,
      port: row.port,
      credentials: used.map(({ name }) => name).sort(),
      ...ruleSettingsOf(row),
    };
    config.egress.push(rule);
    for (const credential of used) if (await wasReplaced(reader, credential)) stale.egress.push(keyOf(rule));
  }

  for (const row of await policies.orderBy("name").execute()) {
    const [rule, signed, enabled] = [ruleOf(row), signedGatesOf(row), row.state === "on"];
    config.policies.push({ rule, enabled });
    if (enabled && gatesCoveredBy(rule, await gatesOf(reader, id)).some(({ name }) => !(name in signed)))
      stale.policies.push(row.name);
  }
  return { config, stale };
}

import { LRUCache } from "lru-cache";
import { HOUR, iso, isoOrNull } from "../../../base/time.ts";
import type { GrantView } from "../../../protocol/kinds/delegation.ts";
import type { Authority } from "../../../protocol/model/authorities.ts";
import { rowById } from "../../../store/by-id.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { GrantRow } from "../../../store/tables/delegation.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { type Caller, holds, notFound, requireAuthority } from "../../auth/caller.ts";
import { findPersonNamed, type Person, personName } from "../../state/directory.ts";
import { agentById, agentNamed } from "../agents/agents.ts";
import { ceilingOf } from "../agents/ceiling.ts";

export type Grant = Omit<GrantRow, "scopes" | "audiences"> & { scopes: string[]; audiences: string[] };

export const grantOf = (row: GrantRow): Grant => ({
  ...row,
  scopes: JSON.parse(row.scopes),
  audiences: JSON.parse(row.audiences),
});

export const findGrant = (reader: Reader, id: string): Promise<Grant | undefined> =>
  reader.cached(["grant", id], async () => {
    const row = await rowById(reader.db, "grants", id);
    return row && grantOf(row);
  });

export function grantState(grant: Grant, now: number): GrantView["state"] {
  if (grant.revoked_at !== null) return "revoked";
  return grant.expires_at <= now ? "expired" : "active";
}

/** A person's active grants to an agent, newest first. */
export async function grantsBetween(reader: Reader, person_id: string, agent_id: string): Promise<Grant[]> {
  const unrevoked = await reader.cached(`grants ${person_id} ${agent_id}`, async () => {
    const rows = await reader.db
      .selectFrom("grants")
      .selectAll()
      .where(({ and }) => and({ agent_id, person_id }))
      .where("revoked_at", "is", null)
      .orderBy("expires_at", "desc")
      .execute();
    return rows.map(grantOf);
  });
  return unrevoked.filter((grant) => grantState(grant, reader.now) === "active");
}

/** Why an agent cannot use a scope for a person, whatever a grant says. */
function whyScopeIsUnusable(
  scope: string,
  person: Person,
  agent: AgentRow,
  ceiling: string[],
): string | undefined {
  if (!ceiling.includes(scope)) {
    return `${scope} is not in the ceiling of agent ${agent.name}. An admin can add it with \`outturn agents scopes\`.`;
  }
  const missing = ["grants:own", scope].find((each) => !person.access.holds(each, agent.workspace_id));
  return missing && `${person.name} does not hold ${missing}. An admin can give them a role that has it.`;
}

/** Person ∩ ceiling ∩ `granted`, as they are now, and why the first scope that is left out is. */
export function intersectScopes(person: Person, agent: AgentRow, ceiling: string[], granted: string[]) {
  const usable: string[] = [];
  let obstacle: string | undefined;
  for (const scope of granted) {
    const cause = whyScopeIsUnusable(scope, person, agent, ceiling);
    if (!cause) usable.push(scope);
    obstacle ??= cause;
  }
  return { usable, obstacle };
}

export const usableScopes = async (reader: Reader, person: Person, agent: AgentRow, granted: string[]) =>
  intersectScopes(person, agent, await ceilingOf(reader, agent), granted);

/** When this process last stored each grant's use. A cached row does not show it. */
const lastUseStoredAt = new LRUCache<string, number>({ max: 200_000 });

/** The time is stored to the hour, so that using a grant seldom writes. */
export async function storeGrantUse(tx: Tx, { id, last_used_at }: Grant): Promise<void> {
  if (tx.now - Math.max(last_used_at ?? 0, lastUseStoredAt.peek(id) ?? 0) < HOUR) return;
  await tx.db.updateTable("grants").set({ last_used_at: tx.now }).where("id", "=", id).execute();
  tx.afterCommit(() => lastUseStoredAt.set(id, tx.now));
}

export const viewGrant = async (reader: Reader, grant: Grant): Promise<GrantView> => ({
  id: grant.id,
  state: grantState(grant, reader.now),
  person: await personName(reader, grant.person_id),
  agent: (await agentById(reader, grant.agent_id)).name,
  scopes: grant.scopes,
  audiences: grant.audiences,
  purpose: grant.purpose,
  created_at: iso(grant.created_at),
  expires_at: iso(grant.expires_at),
  last_used_at: isoOrNull(grant.last_used_at),
});

export interface OwnerFilter {
  agent?: string | undefined;
  person?: string | undefined;
}

/** Narrows grants or receipts to those asked for. Without `authority`, a person sees only their own. */
export async function filterByOwner(
  reader: Reader,
  caller: Caller,
  authority: Authority,
  asked: OwnerFilter = {},
) {
  const { workspace } = caller;
  const own = caller.use === "login" && (asked.person ?? caller.person.name) === caller.person.name;
  if (!own) requireAuthority(caller, authority);
  const name = asked.person ?? (holds(caller, authority) ? undefined : caller.person.name);
  const person = name === undefined ? undefined : await findPersonNamed(reader, name);
  if (name !== undefined && !person) throw notFound("person", name, workspace, "people");
  return {
    workspace_id: workspace.id,
    ...(person && { person_id: person.id }),
    ...(asked.agent && { agent_id: (await agentNamed(reader, workspace, asked.agent)).id }),
  };
}

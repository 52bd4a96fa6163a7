import { sql } from "kysely";
import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { HOUR, iso } from "../../../base/time.ts";
import type { ClientMetadata } from "../../../protocol/api/oauth.ts";
import { agentApprove } from "../../../protocol/kinds/delegation.ts";
import { DEFAULT_WORKSPACE, shortId } from "../../../protocol/model/names.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { implementKind } from "../../signing/kind.ts";
import { findWorkspace, type Workspace } from "../../state/directory.ts";
import { requireDiskSpace } from "../../state/disk-reserve.ts";
import { agentNamed, agentsOf, findAgent, setAgentState, viewAgent } from "./agents.ts";
import { clientKeyNote, clientKeysOf, insertClientKey, isUnrevoked } from "./client-keys.ts";

/** Anyone may register, so both limits are counted in the store, for all instances together. */
const MAX_REGISTRATIONS_PER_HOUR = 20;
const MAX_PENDING_AGENTS = 100;

const plainName = (clientName: string): string =>
  clientName
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 50)
    .replace(/^-|-$/g, "") || "agent";

/** A self-registered agent gets a generated name, so that it can neither take a name nor probe for one. */
const pendingName = (clientName: string, id: string): string => `${plainName(clientName)}-${shortId(id)}`;

const pendingIn = (reader: Reader, workspaceId: string) =>
  agentsOf(reader, workspaceId).where("state", "=", sql.lit("pending")).execute();

async function requireBelowRegistrationLimits(reader: Reader, workspaceId: string): Promise<void> {
  const recent = await reader.db
    .selectFrom("registrations")
    .select("agent_id")
    .where("created_at", ">", reader.now - HOUR)
    .execute();
  if (recent.length >= MAX_REGISTRATIONS_PER_HOUR) {
    throw new Refusal(
      "too_many",
      `This plane takes ${MAX_REGISTRATIONS_PER_HOUR} registrations an hour. Try again later.`,
      { limit: "registrations" },
    );
  }
  if ((await pendingIn(reader, workspaceId)).length < MAX_PENDING_AGENTS) return;
  throw new Refusal(
    "too_many",
    `The limit of ${MAX_PENDING_AGENTS} pending agents is reached. Ask an admin.`,
    { limit: "pending_agents" },
  );
}

export async function register(tx: Tx, metadata: ClientMetadata): Promise<AgentRow> {
  const workspace = await findWorkspace(tx, metadata.workspace ?? DEFAULT_WORKSPACE);
  if (!workspace) throw new Refusal("invalid_input", "workspace: is not the id of a workspace.");
  requireDiskSpace(tx);
  await requireBelowRegistrationLimits(tx, workspace.id);
  const [id, { client_name }, created_at] = [uuid(), metadata, tx.now];
  const agent: AgentRow = {
    id,
    workspace_id: workspace.id,
    name: pendingName(client_name, id),
    state: "pending",
    scopes: "[]",
    created_at,
    state_since: created_at,
  };
  await tx.db.insertInto("agents").values(agent).execute();
  const asked_scopes = JSON.stringify(metadata.scope);
  await tx.db
    .insertInto("registrations")
    .values({ agent_id: id, client_name, asked_scopes, created_at })
    .execute();
  for (const jwk of metadata.jwks.keys) await insertClientKey(tx, id, jwk);
  const summary = `agent ${agent.name} registers itself`;
  tx.record("agent.register", { visible_to: workspace.id, agent: agent.name, subject: id, summary });
  return agent;
}

async function registrationOf(reader: Reader, agentId: string) {
  const row = await reader.db
    .selectFrom("registrations")
    .selectAll()
    .where("agent_id", "=", agentId)
    .executeTakeFirst();
  if (!row) return null;
  const asked_scopes: string[] = JSON.parse(row.asked_scopes);
  return { client_name: row.client_name, asked_scopes, registered_at: iso(row.created_at) };
}

/** As `agentNamed`, or by the name that exactly one pending agent asked for. */
export async function registeredAgentNamed(reader: Reader, workspace: Workspace, reference: string) {
  const [only, another] = (await pendingIn(reader, workspace.id)).filter(
    ({ id, name }) => name === `${reference}-${shortId(id)}`,
  );
  if (!another) return only ?? agentNamed(reader, workspace, reference);
  throw new Refusal(
    "invalid_input",
    `More than one pending agent calls itself ${reference}. Give the client id that its operator was told.`,
  );
}

export const approve = implementKind(agentApprove, {
  authority: "agents:write",
  async derive(tx, request, { workspace }) {
    const agent = await registeredAgentNamed(tx, workspace, request.agent);
    const it_says = agent.state === "pending" && (await registrationOf(tx, agent.id));
    if (!it_says) {
      throw new Refusal("already_decided", `Agent ${agent.name} is ${agent.state}, and not pending.`);
    }
    const name = request.name ?? plainName(it_says.client_name);
    if (name !== agent.name && (await findAgent(tx, workspace.id, name))) {
      throw new Refusal("already_exists", `An agent named ${name} already exists. Give this one a --name.`);
    }
    const client_keys = (await clientKeysOf(tx, agent.id)).filter(isUnrevoked).map((key) => key.thumbprint);
    const ceiling = request.scopes.join(", ");
    return {
      replaces: { id: agent.id, pending_as: agent.name, it_says, client_keys },
      becomes: { name },
      safety: [
        ceiling
          ? loosens(`people can delegate to ${name} up to ${ceiling}`)
          : notes("its ceiling is empty, whatever it asked for; --scope gives it one"),
        ...client_keys.map((thumbprint) => clientKeyNote(name, thumbprint)),
        notes("anyone can register under any name: check the id with whoever runs this agent"),
      ],
    };
  },
  async apply(tx, { scopes }, { effect: { replaces, becomes } }) {
    const given = { name: becomes.name, scopes: JSON.stringify(scopes) };
    await tx.db.updateTable("agents").set(given).where("id", "=", replaces.id).execute();
    return viewAgent(await setAgentState(tx, replaces.id, "active"));
  },
});

import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { type ClientJwk, clientKeyId, thumbprintOf } from "../../../crypto/client-key.ts";
import { MAX_CLIENT_KEYS } from "../../../protocol/kinds/client-keys.ts";
import { clientKeyAdd } from "../../../protocol/kinds/delegation.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import { loosens, type SafetyNote } from "../../../protocol/model/safety.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { ClientKeyRow } from "../../../store/tables/delegation.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { implementKind } from "../../signing/kind.ts";
import { agentNamed } from "./agents.ts";

/** Revoked ones too, which can never come back. */
export const clientKeysOf = (reader: Reader, agentId: string): Promise<ClientKeyRow[]> =>
  reader.cached(["client keys", agentId], () =>
    reader.db
      .selectFrom("client_keys")
      .selectAll()
      .where("agent_id", "=", agentId)
      .orderBy("created_at")
      .orderBy("thumbprint")
      .execute(),
  );

export const isUnrevoked = (key: ClientKeyRow): boolean => key.revoked_at === null;

export const hasClientKey = async (reader: Reader, agentId: string, thumbprint: string): Promise<boolean> =>
  (await clientKeysOf(reader, agentId)).some((key) => key.thumbprint === thumbprint && isUnrevoked(key));

export function viewClientKey(key: ClientKeyRow) {
  const { kty, crv } = JSON.parse(key.jwk);
  return {
    id: clientKeyId(key.thumbprint),
    thumbprint: key.thumbprint,
    type: String(crv ?? kty),
    state: isUnrevoked(key) ? ("active" as const) : ("revoked" as const),
    created_at: iso(key.created_at),
  };
}

export async function insertClientKey(tx: Tx, agent_id: string, jwk: ClientJwk): Promise<ClientKeyRow> {
  const thumbprint = thumbprintOf(jwk);
  const key = { agent_id, thumbprint, jwk: JSON.stringify(jwk), created_at: tx.now, revoked_at: null };
  await tx.db
    .insertInto("client_keys")
    .values(key)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return key;
}

export const clientKeyNote = (agent: string, thumbprint: string): SafetyNote =>
  loosens(`whoever holds the client key ${thumbprint} can use what people grant to ${agent}`);

/** Only an agent that is approved and not retired is given keys, scopes or grants. */
export function requireApprovedAgent({ name, state }: AgentRow): void {
  if (name === ADMIN_AGENT) {
    throw new Refusal("forbidden", "The admin agent only proposes. Nothing is delegated to it.");
  }
  if (state === "active" || state === "suspended") return;
  const next = state === "pending" ? `Approve it first: \`outturn agents approve ${name}\`.` : "Add another.";
  throw new Refusal("agent_inactive", `Agent ${name} is ${state}. ${next}`);
}

export const addClientKey = implementKind(clientKeyAdd, {
  authority: "agents:write",
  async derive(tx, { name, client_key }, { workspace }) {
    const agent = await agentNamed(tx, workspace, name);
    requireApprovedAgent(agent);
    const [keys, thumbprint] = [await clientKeysOf(tx, agent.id), thumbprintOf(client_key)];
    const known = keys.find((key) => key.thumbprint === thumbprint);
    if (known && isUnrevoked(known)) return { unchanged: viewClientKey(known) };
    if (known) throw new Refusal("already_exists", "That key was revoked, and stays so. Make a new one.");
    if (keys.filter(isUnrevoked).length >= MAX_CLIENT_KEYS) {
      throw new Refusal(
        "too_many",
        `Agent ${agent.name} has the limit of ${MAX_CLIENT_KEYS} client keys. Revoke one first.`,
      );
    }
    return { becomes: { agent_id: agent.id, thumbprint }, safety: [clientKeyNote(agent.name, thumbprint)] };
  },
  apply: async (tx, { client_key }, { effect }) =>
    viewClientKey(await insertClientKey(tx, effect.becomes.agent_id, client_key)),
});

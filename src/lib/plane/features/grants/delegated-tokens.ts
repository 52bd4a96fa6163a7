import type { KeyObject } from "node:crypto";
import { decodeToken, isSignedBy } from "../../../crypto/jwt.ts";
import { DELEGATED_TOKEN_TYPE } from "../../../protocol/model/oauth.ts";
import type { Store } from "../../../store/store.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Claims, RESOURCE_SERVER } from "../../auth/token-signer.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";
import { openSigningKey, signingKeys } from "./signing-keys.ts";

/** A delegated token is not stored. It names what it depends on, and each use looks those up. */
export interface DelegatedPayload {
  iss: string;
  aud: string;
  jti: string;
  iat: number;
  exp: number;
  sub: string;
  act: { sub: string };
  client_id: string;
  scope: string;
  person: string;
  agent: string;
  workspace: string;
  via: {
    grant: string;
    login: string;
    /** The `jti` of the subject token. */
    subject: string;
    /** The thumbprint of the client key that asked for it. */
    key: string;
    epoch: string;
    /** How far the plane's clock had gone back in all, if it had. */
    set_back_ms?: number;
  };
}

/** The same, once verified. Its `aud` is the kind of audience, and `resource` is the one that it names. */
export interface DelegatedClaims extends Omit<DelegatedPayload, "aud"> {
  use: "delegated";
  aud: typeof RESOURCE_SERVER;
  resource: string;
  scopes: string[];
  signingKey: string;
}

export const isDelegated = (claims: Claims): claims is DelegatedClaims => claims.use === "delegated";

export const delegatedTokenReader =
  (store: Store, identity: KeyObject) =>
  async (token: string): Promise<DelegatedClaims | undefined> => {
    const jwt = decodeToken(token);
    if (jwt?.header.typ !== DELEGATED_TOKEN_TYPE) return undefined;
    const row = (await signingKeys(store.reader())).find(({ id }) => id === jwt.header.kid);
    if (!row || !(await isSignedBy(jwt, (await openSigningKey(identity, row)).publicKey))) return undefined;
    const payload = jwt.payload as unknown as DelegatedPayload;
    const read = { resource: payload.aud, scopes: payload.scope.split(" "), signingKey: row.id };
    return { ...payload, use: "delegated", aud: RESOURCE_SERVER, ...read };
  };

/** Changes whenever an agent is frozen or suspended, so that a lift or a resume revives no token. */
export const epochOf = (reader: Reader, agent: AgentRow): Promise<string> =>
  reader.cached(["epoch", agent.id], async () => {
    const counts = await freezeCounts(reader);
    const over = [PLANE_LEVEL, agent.workspace_id, agent.id].map((scope) => counts.get(scope) ?? 0);
    return [...over, agent.state_since].join(".");
  });

const freezeCounts = (reader: Reader): Promise<Map<string, number>> =>
  reader.cached("freeze counts", async () => {
    const rows = await reader.db
      .selectFrom("freezes")
      .select(({ fn }) => ["scope_id", fn.countAll().as("count")])
      .groupBy("scope_id")
      .execute();
    return new Map(rows.map(({ scope_id, count }) => [scope_id, Number(count)]));
  });

import type { KeyObject } from "node:crypto";
import { LRUCache } from "lru-cache";
import { Refusal } from "../../../base/errors.ts";
import { SECOND } from "../../../base/time.ts";
import { keyOfJwk } from "../../../crypto/client-key.ts";
import { decodeToken, isSignedBy, JWT_ALGORITHMS, type Jwt } from "../../../crypto/jwt.ts";
import { asOAuthError, type ClientCredentials } from "../../../protocol/api/oauth.ts";
import { UUID } from "../../../protocol/model/names.ts";
import { JWT_BEARER, STATEMENT_TYPE } from "../../../protocol/model/oauth.ts";
import type { AgentRow } from "../../../store/tables/agents.ts";
import type { Tx } from "../../../store/transaction.ts";
import { agentById } from "../../features/agents/agents.ts";
import { clientKeysOf, hasClientKey, isUnrevoked } from "../../features/agents/client-keys.ts";
import { spendAssertion } from "../../features/grants/spent.ts";
import type { Plane } from "../../plane.ts";
import type { AuditFields } from "../../routing/audit-fields.ts";
import { requireDiskSpace } from "../../state/disk-reserve.ts";

/** In seconds: how far ahead a client's clock may be, and how long an assertion may last. */
const CLOCK_LEEWAY_SECONDS = 30;
const MAX_LIFETIME_SECONDS = 3600;

/** A client assertion (RFC 7523) whose signature is good. `authenticateClient` checks its claims. */
export interface Assertion extends Jwt {
  clientId: string;
  thumbprint: string;
}

const invalidClient = (message: string) =>
  asOAuthError("invalid_client", new Refusal("invalid_token", message));

/** The same refusal whether or not the client exists. */
const unknownClient = () =>
  invalidClient(
    "The client assertion is not signed by a current client key of the agent that it names. Its iss and sub " +
      `must be the agent's id, and its alg one of ${JWT_ALGORITHMS.join(", ")}.`,
  );

interface ParsedKey {
  thumbprint: string;
  key: KeyObject;
}

/** Keys to try, so that a signature is checked before the lock. Whether one still counts is asked under it. */
const cachedClientKeys = new LRUCache<string, ParsedKey[]>({ max: 20_000 });

async function firstSigner(jwt: Jwt, keys: ParsedKey[]): Promise<string | undefined> {
  for (const { thumbprint, key } of keys) if (await isSignedBy(jwt, key)) return thumbprint;
  return undefined;
}

/** The thumbprint of the agent's key that signed this. The caller must still check `hasClientKey`. */
export async function signerOf(plane: Plane, agentId: string, jwt: Jwt): Promise<string | undefined> {
  const tried = cachedClientKeys.get(agentId) ?? [];
  const signer = await firstSigner(jwt, tried);
  if (signer) return signer;
  const rows = (await clientKeysOf(plane.store.reader(), agentId)).filter(isUnrevoked);
  const keys = rows.map(
    ({ thumbprint, jwk }) =>
      tried.find((each) => each.thumbprint === thumbprint) ?? { thumbprint, key: keyOfJwk(JSON.parse(jwk)) },
  );
  if (keys.length > 0) cachedClientKeys.set(agentId, keys);
  return firstSigner(
    jwt,
    keys.filter((key) => !tried.includes(key)),
  );
}

export async function readAssertion(plane: Plane, sent: ClientCredentials): Promise<Assertion> {
  if (sent.client_assertion === undefined || sent.client_assertion_type !== JWT_BEARER) {
    throw invalidClient(
      `Use private_key_jwt: send client_assertion, and client_assertion_type ${JWT_BEARER}.`,
    );
  }
  const jwt = decodeToken(sent.client_assertion);
  const clientId = jwt?.payload.sub;
  if (!jwt || typeof clientId !== "string" || !UUID.test(clientId)) throw unknownClient();
  if (jwt.payload.iss !== clientId || (sent.client_id ?? clientId) !== clientId) throw unknownClient();
  const thumbprint = await signerOf(plane, clientId, jwt);
  if (!thumbprint) throw unknownClient();
  return { ...jwt, clientId, thumbprint };
}

/** What is wrong with the claims, in words for the key's holder. */
function claimsProblem({ header, payload }: Assertion, issuer: string, now: number): string | undefined {
  const { aud, jti, exp, iat = 0, nbf = 0 } = payload;
  if (header.typ === STATEMENT_TYPE) return "is a receipt's statement";
  if ((Array.isArray(aud) && aud.length === 1 ? aud[0] : aud) !== issuer) {
    return `must have the issuer, ${issuer}, as its only aud`;
  }
  if (typeof jti !== "string" || jti === "") return "needs a jti that is new each time";
  if (typeof exp !== "number" || typeof iat !== "number" || typeof nbf !== "number") {
    return "needs an exp, and its times must be numbers of seconds";
  }
  const ahead = Math.max(iat, nbf) - now;
  if (ahead > CLOCK_LEEWAY_SECONDS) {
    return `is from the future: the clocks differ, and the client's is ${Math.round(ahead)} seconds ahead of the plane's`;
  }
  if (exp <= now) {
    const age = iat > 0 ? `. If it is new, the clocks differ by ${Math.round(now - iat)} seconds` : "";
    return `expired ${Math.round(now - exp)} seconds ago${age}`;
  }
  return exp - now > MAX_LIFETIME_SECONDS + CLOCK_LEEWAY_SECONDS
    ? `must expire within ${MAX_LIFETIME_SECONDS} seconds`
    : undefined;
}

/** The agent that an assertion proves, in whatever state. It spends the assertion. */
export async function authenticateClient(tx: Tx, plane: Plane, assertion: Assertion, attempt: AuditFields) {
  const { clientId, thumbprint, payload } = assertion;
  if (!(await hasClientKey(tx, clientId, thumbprint))) throw unknownClient();
  const agent: AgentRow = await agentById(tx, clientId);
  attempt.visible_to = agent.workspace_id;
  attempt.agent = agent.name;
  const fault = claimsProblem(assertion, plane.url, tx.now / SECOND);
  if (fault) throw invalidClient(`The client assertion ${fault}.`);
  // Using an assertion writes a row, which needs disk space.
  requireDiskSpace(tx);
  if (await spendAssertion(tx, clientId, String(payload.jti), Math.ceil(Number(payload.exp) * SECOND)))
    return agent;
  throw invalidClient(
    "The client assertion has been used. Sign a new one, with a new jti, for each request.",
  );
}

import { randomUUID } from "node:crypto";
import { type ErrorCode, Refusal } from "../../../base/errors.ts";
import { SECOND } from "../../../base/time.ts";
import { signToken } from "../../../crypto/jwt.ts";
import { asOAuthError, type ExchangeRequest, scopesOf } from "../../../protocol/api/oauth.ts";
import { SCOPE } from "../../../protocol/model/names.ts";
import { ACCESS_TOKEN, DELEGATED_TOKEN_TYPE, TOKEN_EXCHANGE } from "../../../protocol/model/oauth.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Claims } from "../../auth/token-signer.ts";
import { decideDelegated, presentedWithGrant } from "../../decision/delegated.ts";
import type { DelegatedPayload } from "../../features/grants/delegated-tokens.ts";
import { type Grant, storeGrantUse } from "../../features/grants/grants.ts";
import { currentSigningKey, openSigningKey } from "../../features/grants/signing-keys.ts";
import type { Plane } from "../../plane.ts";
import type { AuditFields } from "../../routing/audit-fields.ts";
import { lifetime } from "../../state/settings.ts";
import { type Assertion, authenticateClient, readAssertion } from "./assertion.ts";
import { denialAsValue, writeAndRecordDenial } from "./denials.ts";

const ISSUED_TYPES = [undefined, ACCESS_TOKEN, "urn:ietf:params:oauth:token-type:jwt"];

/** Any other refusal by the decision is `invalid_grant`. */
const OAUTH_NAMES: Partial<Record<ErrorCode, string>> = {
  scope_denied: "invalid_scope",
  invalid_target: "invalid_target",
};

const invalidRequest = (message: string, code: ErrorCode = "invalid_input") =>
  asOAuthError("invalid_request", new Refusal(code, message));

async function readSubject(plane: Plane, request: ExchangeRequest): Promise<Claims> {
  if (request.actor_token ?? request.actor_token_type) {
    throw invalidRequest("Leave out actor_token: the actor is the client that signed the assertion.");
  }
  if (!ISSUED_TYPES.includes(request.requested_token_type)) {
    throw invalidRequest("Only access tokens are issued. There is no refresh: exchange again.");
  }
  if (request.subject_token_type !== ACCESS_TOKEN) {
    throw invalidRequest(`subject_token_type must be ${ACCESS_TOKEN}.`);
  }
  const claims = await plane.tokens.verify(request.subject_token).catch(denialAsValue);
  if (!(claims instanceof Refusal) && claims.use === "subject") return claims;
  const isOurs = !(claims instanceof Refusal);
  throw invalidRequest(
    `${isOurs ? `A ${claims.use} token cannot be exchanged` : "subject_token is not one that this plane issued"}. ` +
      "The person gets a subject token with `outturn grants subject-token`.",
    isOurs ? "wrong_audience" : "invalid_token",
  );
}

function audienceOf({ resource = [], audience = [] }: ExchangeRequest, grant: Grant): string {
  const named = [...new Set(([] as string[]).concat(resource, audience))];
  const [only, another] = named.length > 0 ? named : grant.audiences;
  if (only !== undefined && another === undefined) return only;
  throw new Refusal("invalid_target", "A delegated token has one audience. Send exactly one resource.");
}

function requestedScopes({ scope }: ExchangeRequest): string[] | undefined {
  const scopes = [...new Set(scopesOf(scope))];
  if (scopes.every((each) => SCOPE.test(each))) return scopes.length > 0 ? scopes : undefined;
  throw new Refusal("scope_denied", "scope must be scopes such as billing:write, with spaces between them.");
}

interface ExchangeContext {
  assertion: Assertion;
  subject: Claims;
  request: ExchangeRequest;
  attempt: AuditFields;
}

async function allow(tx: Tx, plane: Plane, { assertion, subject, request, attempt }: ExchangeContext) {
  const presented = await presentedWithGrant(tx, subject);
  const { agent, delegation, tokenId: login } = presented;
  const { grant, epoch, setBackMs } = delegation.state;
  if (agent.id !== assertion.clientId) {
    throw new Refusal("forbidden", "That subject token is for a grant to another agent.");
  }
  const person = subject.person ?? "";
  attempt.person = person;
  attempt.grant = grant.id;
  const audience = audienceOf(request, grant);
  const scopes = await decideDelegated(tx, presented, { audience, scopes: requestedScopes(request) });

  const ttl = await lifetime(tx, "delegated_token_ttl", grant.workspace_id);
  const payload: DelegatedPayload = {
    iss: plane.url,
    aud: audience,
    jti: randomUUID(),
    iat: Math.floor(tx.now / SECOND),
    exp: Math.floor(Math.min(tx.now + ttl, grant.expires_at) / SECOND),
    sub: grant.person_id,
    act: { sub: agent.id },
    client_id: agent.id,
    scope: scopes.join(" "),
    person,
    agent: agent.name,
    workspace: grant.workspace_id,
    via: {
      grant: grant.id,
      login,
      subject: subject.jti,
      key: assertion.thumbprint,
      epoch,
      ...(setBackMs > 0 && { set_back_ms: setBackMs }),
    },
  };
  await storeGrantUse(tx, grant);
  tx.record("oauth.exchange", {
    ...attempt,
    decision: "allow",
    audience,
    scope: payload.scope,
    jti: payload.jti,
  });
  return { payload, key: await currentSigningKey(tx, plane.identity.privateKey) };
}

/** RFC 8693. Signatures are checked before the lock and made after it; only the decision is under it. */
export async function exchange(plane: Plane, request: ExchangeRequest, attempt: AuditFields) {
  if (request.grant_type !== TOKEN_EXCHANGE) {
    const message = `The only grant_type is ${TOKEN_EXCHANGE}. There is no refresh: exchange again.`;
    throw asOAuthError("unsupported_grant_type", new Refusal("invalid_input", message));
  }
  attempt.summary = "exchange a subject token";
  const assertion = await readAssertion(plane, request);
  const subject = await readSubject(plane, request).catch(denialAsValue);
  const outcome = await writeAndRecordDenial(plane, "oauth.exchange", attempt, async (tx) => {
    await authenticateClient(tx, plane, assertion, attempt);
    if (subject instanceof Refusal) throw subject;
    return allow(tx, plane, { assertion, subject, request, attempt });
  });
  if (outcome instanceof Refusal) {
    throw outcome.details.error
      ? outcome
      : asOAuthError(OAUTH_NAMES[outcome.code] ?? "invalid_grant", outcome);
  }
  const { payload, key } = outcome;
  const { privateKey } = await openSigningKey(plane.identity.privateKey, key);
  return {
    access_token: await signToken(privateKey, { typ: DELEGATED_TOKEN_TYPE, kid: key.id }, payload),
    issued_token_type: ACCESS_TOKEN,
    token_type: "Bearer" as const,
    expires_in: payload.exp - payload.iat,
    scope: payload.scope,
  };
}

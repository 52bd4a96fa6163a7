import { Refusal } from "../../../base/errors.ts";
import { SECOND } from "../../../base/time.ts";
import { asOAuthError } from "../../../protocol/api/oauth.ts";
import type { AuditEvent } from "../../../protocol/model/audit-events.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Claims } from "../../auth/token-signer.ts";
import { decideDelegated, presentedWithGrant } from "../../decision/delegated.ts";
import { type DelegatedClaims, isDelegated } from "../../features/grants/delegated-tokens.ts";
import { storeGrantUse } from "../../features/grants/grants.ts";
import { revokeToken } from "../../features/grants/spent.ts";
import type { Request } from "../../routing/route.ts";
import type { OAuthCaller } from "./callers.ts";
import { denialAsValue, writeAndRecordDenial } from "./denials.ts";

type Found = Awaited<ReturnType<typeof presentedWithGrant>>;

const notYours = () => new Refusal("wrong_audience", "That is not a delegated token for this audience.");

/**
 * Runs `work` on a token that the caller may ask about. A refusal of the caller is thrown. A refusal of
 * the token is returned, because it is the answer to their question.
 */
async function withAccessibleToken<T>(
  { plane, attempt }: Request,
  type: AuditEvent,
  caller: OAuthCaller,
  token: string,
  work: (tx: Tx, claims: Claims, presented: Found) => Promise<T>,
): Promise<T | Refusal> {
  const claims = await plane.tokens.verify(token || "-").catch(denialAsValue);
  let admitted = false;
  const outcome = await writeAndRecordDenial(plane, type, attempt, async (tx) => {
    const concerns = await caller(tx);
    admitted = true;
    if (claims instanceof Refusal) throw new Refusal("invalid_token", "This plane did not issue that token.");
    if (!claims.via) throw notYours();
    const presented = await presentedWithGrant(tx, claims);
    const { grant } = presented.delegation.state;
    // An entry names nobody from another workspace.
    if (grant.workspace_id === attempt.visible_to) {
      Object.assign(attempt, presented.actor, { grant: grant.id, jti: claims.jti });
    }
    if (!concerns(grant, isDelegated(claims) ? claims.resource : undefined)) throw notYours();
    return work(tx, claims, presented);
  });
  if (outcome instanceof Refusal && !admitted) throw outcome;
  return outcome;
}

/** Decides and records the use of a delegated token: for one scope, or for whichever it can still use. */
export function checkToken(
  request: Request,
  type: AuditEvent,
  caller: OAuthCaller,
  token: string,
  scope?: string,
) {
  const { attempt } = request;
  attempt.scope = scope;
  attempt.summary = scope ? `use ${scope}` : "check a delegated token";
  return withAccessibleToken(request, type, caller, token, async (tx, claims, presented) => {
    if (!isDelegated(claims)) throw notYours();
    const audience = claims.resource;
    const scopes = await decideDelegated(tx, presented, { audience, scopes: scope ? [scope] : undefined });
    await storeGrantUse(tx, presented.delegation.state.grant);
    tx.record(type, { ...attempt, decision: "allow", audience, scope: scopes.join(" ") });
    return { claims, scopes };
  });
}

/** RFC 7662. `scope` is what can be used now, which may be less than the token says. */
export const describeToken = (claims: DelegatedClaims, scopes: string[]) => ({
  active: true,
  token_type: "Bearer",
  iss: claims.iss,
  aud: claims.resource,
  jti: claims.jti,
  iat: claims.iat,
  exp: claims.exp,
  scope: scopes.join(" "),
  sub: claims.sub,
  username: claims.person,
  act: claims.act,
  client_id: claims.client_id,
  agent: claims.agent,
  grant: claims.via.grant,
});

const NOT_YOURS_TO_REVOKE =
  "Nothing was revoked. Here an agent revokes its own subject and delegated tokens, and a resource server the " +
  "delegated tokens of its audiences. For others, see `outturn grants revoke`, `tokens revoke` and `agents keys revoke`.";

/**
 * RFC 7009. It skips the decision, because revoking must work during a freeze and for any agent.
 * Text that is no token counts as revoked, but a token that goes on working never does.
 */
export async function revoke(request: Request, caller: OAuthCaller, token: string): Promise<void> {
  const refusal = await withAccessibleToken(
    request,
    "oauth.revoke",
    caller,
    token,
    async (tx, claims, { delegation }) => {
      if (delegation.state.revoked) return;
      await revokeToken(
        tx,
        claims.jti,
        isDelegated(claims) ? claims.exp * SECOND : delegation.state.grant.expires_at,
      );
      tx.record("oauth.revoke", { ...request.attempt, summary: `revoke a ${claims.use} token` });
    },
  );
  if (refusal && refusal.code !== "invalid_token")
    throw asOAuthError("invalid_request", { code: refusal.code, message: NOT_YOURS_TO_REVOKE });
}

import { Refusal } from "../../../base/errors.ts";
import type { ClientCredentials } from "../../../protocol/api/oauth.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { requireAudience } from "../../auth/token-signer.ts";
import type { Grant } from "../../features/grants/grants.ts";
import { apiCallers } from "../../routing/access.ts";
import { auditFieldsOf } from "../../routing/audit-fields.ts";
import { type Request, tokensFor } from "../../routing/route.ts";
import { authenticateClient, readAssertion } from "./assertion.ts";

/** Whether a token, of this grant and for this audience, may be inspected or revoked by the caller. */
export type TokenAccessCheck = (grant: Grant, audience: string | undefined) => boolean;

/** Authenticates, under the lock, the caller that asks about a token. */
export type OAuthCaller = (tx: Tx) => Promise<TokenAccessCheck>;

const introspectors = apiCallers("tokens:introspect");

/** A resource server asks with a service token, about its own audiences in its own workspace. */
export const resourceServer =
  (request: Request) =>
  async (reader: Reader): Promise<TokenAccessCheck> => {
    const { token, workspace } = await introspectors.authenticate(reader, request);
    const { audiences } = token.terms;
    if (!audiences) {
      throw new Refusal(
        "forbidden",
        "This takes a service token: `outturn tokens create NAME --authority tokens:introspect --audience URL`.",
      );
    }
    return (grant, audience) => grant.workspace_id === workspace.id && audiences.includes(audience ?? "");
  };

/** A service token is checked later, under the lock. Any other token is refused here. */
export const serviceTokens = tokensFor("outturn:api", async (reader, claims, request) => {
  if (claims.use !== "service") await resourceServer(request)(reader);
  return request;
});

/** OAuth clients send a secret in one of three places. In Basic it is form-encoded (RFC 6749, 2.3.1). */
function serviceTokenOf({ headers }: Request, { client_secret }: ClientCredentials): string | undefined {
  const [, scheme, value = ""] = /^(Bearer|Basic) +(\S+)$/i.exec(headers.authorization ?? "") ?? [];
  if (scheme === undefined) return client_secret;
  if (scheme.toLowerCase() === "bearer") return value;
  const pair = Buffer.from(value, "base64").toString();
  return new URLSearchParams(`secret=${pair.slice(pair.indexOf(":") + 1)}`).get("secret") ?? undefined;
}

/** At the OAuth routes, an agent may also ask, about its own tokens. */
export async function oauthCallerOf(request: Request, sent: ClientCredentials): Promise<OAuthCaller> {
  const { plane, attempt } = request;
  if (sent.client_assertion !== undefined) {
    const assertion = await readAssertion(plane, sent);
    return async (tx) => {
      const agent = await authenticateClient(tx, plane, assertion, attempt);
      return (grant) => grant.agent_id === agent.id;
    };
  }
  const claims = await plane.tokens.verify(serviceTokenOf(request, sent));
  Object.assign(attempt, auditFieldsOf(claims));
  return async (tx) => {
    requireAudience(claims, "outturn:api");
    return resourceServer({ ...request, claims })(tx);
  };
}

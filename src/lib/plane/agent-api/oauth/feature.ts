import { Refusal } from "../../../base/errors.ts";
import { SECOND } from "../../../base/time.ts";
import { delegationApi } from "../../../protocol/api/delegation.ts";
import { oauthApi } from "../../../protocol/api/oauth.ts";
import { TOKEN_EXCHANGE } from "../../../protocol/model/oauth.ts";
import { pageOfList } from "../../../store/lookup.ts";
import { register } from "../../features/agents/registration.ts";
import { rotateSigningKey, signingKeys, viewSigningKey } from "../../features/grants/signing-keys.ts";
import type { Feature } from "../../plane.ts";
import { workspaceReaders } from "../../routing/access.ts";
import { type Access, anyone, type Request, routesOf } from "../../routing/route.ts";
import { oauthCallerOf, resourceServer, serviceTokens } from "./callers.ts";
import { exchange } from "./exchange.ts";
import { keySetOf, metadataOf } from "./metadata.ts";
import { checkToken, describeToken, revoke } from "./token-checks.ts";

const { reads, writes, ownTransactions } = routesOf({ ...oauthApi, ...delegationApi });

/** These routes check signatures first, and then authenticate the caller under the lock. */
const authenticatedInHandler: Access<Request> = {
  audience: undefined,
  authenticate: async (_reader, request) => request,
};

export const oauth: Feature = {
  kinds: [rotateSigningKey],

  routes: [
    reads("GET /.well-known/oauth-authorization-server", anyone, async (_, { plane }) => metadataOf(plane)),
    reads("GET /.well-known/openid-configuration", anyone, async (_, { plane }) => metadataOf(plane)),
    ownTransactions("GET /.well-known/jwks.json", anyone, (reader, { plane }) => keySetOf(reader, plane)),

    reads("GET /v1/signing-keys", workspaceReaders, async (reader, { query }) => {
      const keys = (await signingKeys(reader)).map((key) => viewSigningKey(key, reader.now));
      return pageOfList(keys, ({ created_at, id }) => `${created_at} ${id}`, query);
    }),

    ownTransactions("POST /oauth/token", anyone, (_, { plane, body, attempt }) =>
      exchange(plane, body, attempt),
    ),

    ownTransactions(
      "POST /oauth/introspect",
      authenticatedInHandler,
      async (_, { caller: request, body }) => {
        const found = await checkToken(
          request,
          "oauth.introspect",
          await oauthCallerOf(request, body),
          body.token,
        );
        return found instanceof Refusal ? { active: false } : describeToken(found.claims, found.scopes);
      },
    ),

    ownTransactions("POST /oauth/revoke", authenticatedInHandler, async (_, { caller: request, body }) => {
      await revoke(request, await oauthCallerOf(request, body), body.token);
      return {};
    }),

    ownTransactions("POST /v1/decisions", serviceTokens, async (_, { caller: request, body }) => {
      const found = await checkToken(
        request,
        "scope.decision",
        resourceServer(request),
        body.token,
        body.scope,
      );
      return found instanceof Refusal
        ? { allowed: false, code: found.code, detail: found.message }
        : { allowed: true };
    }),

    writes("POST /oauth/register", anyone, async (tx, { body }) => {
      const { id, name, state } = await register(tx, body);
      return {
        client_id: id,
        client_id_issued_at: Math.floor(tx.now / SECOND),
        client_name: body.client_name,
        jwks: body.jwks,
        token_endpoint_auth_method: "private_key_jwt",
        grant_types: [TOKEN_EXCHANGE],
        response_types: [],
        name,
        state,
      };
    }),
  ],
};

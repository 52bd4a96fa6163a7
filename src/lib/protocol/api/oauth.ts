import * as z from "zod";
import { type ErrorCode, Refusal } from "../../base/errors.ts";
import { clientKey, MAX_CLIENT_KEYS } from "../kinds/client-keys.ts";
import { id, scope, setOf } from "../model/fields.ts";
import { FORM_TYPE, TOKEN_EXCHANGE } from "../model/oauth.ts";
import type { Endpoints } from "./contract.ts";

/** A parameter with no value counts as left out (RFC 6749, 3.2). One that repeats gives a list. */
export function oauthParameters(text: string): object {
  if (text.startsWith("{"))
    throw new Refusal("invalid_input", `The body must be ${FORM_TYPE}, and not JSON.`);
  const sent = [...new URLSearchParams(text)].filter(([, value]) => value !== "");
  return Object.fromEntries(
    Map.groupBy(sent, ([name]) => name)
      .entries()
      .map(([name, pairs]) => [name, pairs.length === 1 ? pairs[0]?.[1] : pairs.map(([, value]) => value)]),
  );
}

const once = z.string({ error: "must be given once" });
/** A token that is read from a file ends in a line break. */
const token = once.trim();
const repeatable = z.union([z.string(), z.array(z.string())]).optional();

const credentials = z.object({
  client_id: once.optional(),
  client_assertion_type: once.optional(),
  client_assertion: once.optional(),
  client_secret: once.optional().describe("A service token, for introspection and revocation"),
});

export type ClientCredentials = z.output<typeof credentials>;

const exchangeRequest = credentials.extend({
  grant_type: once,
  subject_token: token.optional(),
  subject_token_type: once.optional(),
  requested_token_type: once.optional(),
  actor_token: once.optional().describe("Refused: the actor is the client"),
  actor_token_type: once.optional(),
  resource: repeatable,
  audience: repeatable,
  scope: once.optional(),
});

export type ExchangeRequest = z.output<typeof exchangeRequest>;

const tokenRequest = credentials.extend({ token });

export const scopesOf = (text = ""): string[] => text.split(" ").filter(Boolean);

const clientMetadata = z.object({
  client_name: z.string().trim().min(1).max(100).default("agent"),
  jwks: z.object(
    { keys: z.array(clientKey).min(1).max(MAX_CLIENT_KEYS) },
    { error: "must hold the agent's public keys" },
  ),
  jwks_uri: z.undefined({ error: "is not fetched; send the keys in jwks" }).optional(),
  token_endpoint_auth_method: z.literal("private_key_jwt").optional(),
  grant_types: z.array(z.literal(TOKEN_EXCHANGE)).optional(),
  scope: z.string().transform(scopesOf).pipe(setOf(scope, 50)).default([]),
  workspace: id.optional().describe("The id of a workspace other than the default one"),
});

export type ClientMetadata = z.output<typeof clientMetadata>;

const inOAuthForm = { oauth: "form", bodyLimit: 64 * 1024 } as const;

export const oauthApi = {
  "GET /.well-known/oauth-authorization-server": {
    summary: "The plane's OAuth metadata (RFC 8414)",
    reply: z.looseObject({ issuer: z.string() }),
  },
  "GET /.well-known/openid-configuration": {
    summary: "The same, where many clients look first. The plane issues no ID tokens.",
    reply: z.looseObject({ issuer: z.string() }),
  },
  "GET /.well-known/jwks.json": {
    summary: "The public keys of delegated tokens (ES256) and of receipts (EdDSA)",
    reply: z.object({ keys: z.array(z.looseObject({ kid: z.string() })) }),
  },
  "POST /oauth/token": {
    ...inOAuthForm,
    summary: "Exchange a subject token for a delegated token (RFC 8693), with private_key_jwt",
    body: exchangeRequest,
    reply: z.object({
      access_token: z.string(),
      issued_token_type: z.string(),
      token_type: z.literal("Bearer"),
      expires_in: z.number(),
      scope: z.string(),
    }),
  },
  "POST /oauth/introspect": {
    ...inOAuthForm,
    summary:
      "Whether a delegated token is live (RFC 7662). For a service token of its audience, or its agent.",
    body: tokenRequest,
    reply: z.looseObject({ active: z.boolean() }),
  },
  "POST /oauth/revoke": {
    ...inOAuthForm,
    summary: "Revoke a delegated or subject token (RFC 7009)",
    body: tokenRequest,
    reply: z.object({}),
  },
  "POST /oauth/register": {
    ...inOAuthForm,
    oauth: "json",
    summary: "Register an agent (RFC 7591). It is pending, and can do nothing, until a person approves it.",
    body: clientMetadata,
    status: 201,
    reply: z.looseObject({ client_id: id }),
  },
} satisfies Endpoints;

/** The same refusal, under the name that OAuth has for it. */
export const asOAuthError = (error: string, { code, message }: Pick<Refusal, "code" | "message">): Refusal =>
  new Refusal(code, message, { error });

const DEFAULT_OAUTH_ERRORS: Partial<Record<ErrorCode, string>> = {
  not_logged_in: "invalid_client",
  invalid_token: "invalid_client",
  wrong_audience: "invalid_client",
  forbidden: "unauthorized_client",
  too_many: "temporarily_unavailable",
  unavailable: "temporarily_unavailable",
  failed: "server_error",
};

/** A refusal in the error form of RFC 6749, with Outturn's own `code` beside it. */
export function oauthErrorOf({ code, status, message, details }: Refusal, style: "form" | "json") {
  const named = details.error as string | undefined;
  const error =
    named ?? DEFAULT_OAUTH_ERRORS[code] ?? (style === "json" ? "invalid_client_metadata" : "invalid_request");
  return {
    status: named ? 400 : status,
    body: { error, error_description: message.replace(/[^\x20\x21\x23-\x5b\x5d-\x7e]/g, "'"), code },
  };
}

export const oauthError = z.object({ error: z.string(), error_description: z.string(), code: z.string() });

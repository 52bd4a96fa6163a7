import { createRemoteJWKSet, customFetch, jwtVerify } from "jose";
import { isErrorCode, messageOf, Refusal } from "../base/errors.ts";
import { isObject, type JsonObject } from "../base/json-values.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { decodeToken } from "../crypto/jwt.ts";
import { DELEGATED_TOKEN_TYPE } from "../protocol/model/oauth.ts";
import { clientFor, type PlaneOptions } from "./plane-options.ts";

export interface VerifierOptions<User = never> extends PlaneOptions {
  /** This resource server's URL, exactly as grants name it. */
  audience: string;
  /** A service token with `tokens:introspect` for the audience. By default, `OUTTURN_TOKEN`. */
  serviceToken?: string | undefined;
  /**
   * Declares that this server tells an agent apart from its person. Without it, delegated tokens are
   * refused.
   */
  acceptDelegated?: boolean | undefined;
  /** `false` checks the signature alone, so a token works until it expires, even through a freeze. */
  introspect?: boolean | undefined;
  /** The server's own check of its users' tokens. It is never given a token that has an `act`. */
  verifyUser?: ((token: string) => User | Promise<User>) | undefined;
}

/** An agent, acting for a person. */
export interface Delegated {
  type: "delegated";
  person: { id: string; name: string };
  agent: { id: string; name: string };
  /** What it may do. When a `scope` was asked for, that one alone. */
  scopes: string[];
  expiresAt: Date;
}

export type Verified<User = never> =
  Delegated | ([User] extends [never] ? never : { type: "user"; user: User });

const invalid = (message: string) => new Refusal("invalid_token", message);

const isNonEmptyString = (value: unknown): value is string => typeof value === "string" && value !== "";

/** The plane issues no chains, so an `act` within an `act` is malformed too. */
function actorIn({ act }: JsonObject): string {
  if (isObject(act) && isNonEmptyString(act.sub) && !("act" in act)) return act.sub;
  throw invalid("The token's act claim is malformed, so the token identifies neither an agent nor a user.");
}

/** Parses more leniently than any verifier would, so that no encoding of a token hides its `act`. */
function hasActor(token: string): boolean {
  try {
    return (
      "act" in
      JSON.parse(
        Buffer.from(token.split(".")[1] ?? "", "base64")
          .toString()
          .trim(),
      )
    );
  } catch {
    return false;
  }
}

type ScopeCheck = (token: string, scope: string | undefined) => Promise<string[]>;

function checkByIntrospection(options: PlaneOptions, serviceToken = process.env.OUTTURN_TOKEN): ScopeCheck {
  if (!serviceToken) throw new Refusal("invalid_input", "Give serviceToken, or set OUTTURN_TOKEN.");
  const plane = clientFor(options, serviceToken.trim());
  // A refusal of the server's own token is not the fault of whoever called the server.
  const unavailable = (error: unknown) =>
    Promise.reject(new Refusal("unavailable", `The plane could not be asked. ${messageOf(error)}`));
  return async (token, scope) => {
    if (scope === undefined) {
      const found = await plane.call("POST /oauth/introspect", { body: { token } }).catch(unavailable);
      if (found.active === true && isNonEmptyString(found.scope)) return found.scope.split(" ");
      throw invalid("The token is not active.");
    }
    const { allowed, code, detail } = await plane
      .call("POST /v1/decisions", { body: { token, scope } })
      .catch(unavailable);
    if (allowed === true) return [scope];
    throw isErrorCode(code) ? new Refusal(code, String(detail)) : invalid("The token is not active.");
  };
}

function checkBySignature(options: PlaneOptions): ScopeCheck {
  const plane = clientFor(options);
  const issuer = plane.connection.url;
  const keys = createRemoteJWKSet(new URL(`${issuer}/.well-known/jwks.json`), {
    cacheMaxAge: MINUTE,
    cooldownDuration: SECOND,
    [customFetch]: async () => Response.json(await plane.call("GET /.well-known/jwks.json")),
  });
  return async (token, scope) => {
    const expected = { issuer, typ: DELEGATED_TOKEN_TYPE, algorithms: ["ES256"], requiredClaims: ["exp"] };
    const { payload } = await jwtVerify(token, keys, expected).catch((error) => {
      throw error instanceof Refusal ? error : invalid(`The token does not verify: ${messageOf(error)}.`);
    });
    const scopes = String(payload.scope).split(" ");
    if (scope === undefined) return scopes;
    if (scopes.includes(scope)) return [scope];
    throw new Refusal("scope_denied", `The token does not carry ${scope}.`);
  };
}

/**
 * Creates a verifier for a resource server. It takes a token or an `Authorization` header, and throws a
 * `Refusal` unless the token may be used now. `scope` is checked for delegated tokens only.
 */
export function createVerifier<User = never>(options: VerifierOptions<User>) {
  const { audience, acceptDelegated, verifyUser } = options;
  if (!isNonEmptyString(audience))
    throw new Refusal("invalid_input", "Give audience: this resource server's URL.");
  const check =
    options.introspect === false
      ? checkBySignature(options)
      : checkByIntrospection(options, options.serviceToken);

  return async (
    given: string | null | undefined,
    { scope }: { scope?: string } = {},
  ): Promise<Verified<User>> => {
    const token = given?.trim().replace(/^Bearer +/i, "");
    if (!token) throw new Refusal("not_logged_in", "No token came with the request.");
    const jwt = decodeToken(token);
    if (jwt?.header.typ !== DELEGATED_TOKEN_TYPE && !hasActor(token)) {
      if (verifyUser) return { type: "user", user: await verifyUser(token) } as Verified<User>;
      throw invalid("That is not a delegated token.");
    }
    if (!jwt) throw invalid("The token is malformed.");
    const agent = actorIn(jwt.payload);
    if (acceptDelegated !== true) {
      throw new Refusal(
        "forbidden",
        "This server does not take delegated tokens: acceptDelegated is not set.",
      );
    }
    const { aud, sub, person, agent: name, exp } = jwt.payload;
    if (aud !== audience) throw new Refusal("wrong_audience", `The token is not for ${audience}.`);
    return {
      type: "delegated",
      scopes: await check(token, scope),
      person: { id: String(sub), name: String(person) },
      agent: { id: agent, name: String(name) },
      expiresAt: new Date(Number(exp) * SECOND),
    };
  };
}

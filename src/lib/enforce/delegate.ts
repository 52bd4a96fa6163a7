import { type KeyObject, randomUUID, type webcrypto } from "node:crypto";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { readPrivateClientKey } from "../crypto/client-key.ts";
import { decodeToken, signToken } from "../crypto/jwt.ts";
import {
  ACCESS_TOKEN,
  JWT_BEARER,
  STATEMENT_TYPE,
  TOKEN_EXCHANGE,
  tokenHash,
} from "../protocol/model/oauth.ts";
import { clientFor, type PlaneOptions } from "./plane-options.ts";

export interface DelegateOptions extends PlaneOptions {
  /** The agent's id. */
  clientId: string;
  /** The private half of one of its client keys: a PEM, a JWK or a key object. */
  privateKey: string | Buffer | webcrypto.JsonWebKey | KeyObject;
}

export interface DelegatedToken {
  token: string;
  scopes: string[];
  /** In seconds. There is no refresh: exchange again. */
  expiresIn: number;
}

export interface Delegate {
  /** `scopes` defaults to all that can be used now, and `resource` to the grant's only audience. */
  exchange(request: {
    subjectToken: string;
    resource?: string | undefined;
    scopes?: string[] | undefined;
  }): Promise<DelegatedToken>;
  /** Signs a statement of what was done with a live token, and has the plane countersign it. */
  receipt(token: string, action: string, details?: object): Promise<{ id: string; receipt: string }>;
  /** Ends a delegated token, or a subject token and all that it was exchanged for. */
  revoke(token: string): Promise<void>;
}

const ASSERTION_SECONDS = 60;

/** For an agent's orchestrator, which holds the client key. Every failure is a `Refusal`. */
export function createDelegate(options: DelegateOptions): Delegate {
  const plane = clientFor(options);
  const issuer = plane.connection.url;
  const [{ clientId }, key] = [options, readPrivateClientKey(options.privateKey)];
  const baseClaims = () => ({ iss: clientId, jti: randomUUID(), iat: Math.floor(Date.now() / SECOND) });

  async function clientAuthentication() {
    const claims = baseClaims();
    const payload = { ...claims, sub: clientId, aud: issuer, exp: claims.iat + ASSERTION_SECONDS };
    const client_assertion = await signToken(key, { typ: "client-authentication+jwt" }, payload);
    return { client_assertion_type: JWT_BEARER, client_assertion };
  }

  return {
    async exchange({ subjectToken, resource = "", scopes }) {
      // An empty list must not be treated as an omitted one, which asks for every scope.
      if (scopes?.length === 0)
        throw new Refusal("invalid_input", "scopes is empty. Name one, or leave it out.");
      const body = {
        ...(await clientAuthentication()),
        grant_type: TOKEN_EXCHANGE,
        subject_token: subjectToken.trim(),
        subject_token_type: ACCESS_TOKEN,
        resource,
        scope: scopes?.join(" ") ?? "",
      } as const;
      const { access_token, scope, expires_in } = await plane.call("POST /oauth/token", { body });
      return { token: access_token, scopes: scope.split(" "), expiresIn: expires_in };
    },

    async receipt(given, action, details) {
      const token = given.trim();
      const statement = await signToken(
        key,
        { typ: STATEMENT_TYPE },
        { ...baseClaims(), ath: tokenHash(token), action, details },
      );
      const { id, receipt } = await clientFor(options, token).call("POST /v1/receipts", {
        body: { statement },
      });
      return { id, receipt };
    },

    async revoke(token) {
      // The plane reports success for any string, which would hide this mistake.
      if (!decodeToken(token.trim()))
        throw new Refusal("invalid_input", "That is not a token, so nothing was revoked.");
      await plane.call("POST /oauth/revoke", { body: { ...(await clientAuthentication()), token } });
    },
  };
}

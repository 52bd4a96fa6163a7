import { hash } from "node:crypto";

/** The names that the plane and its clients share. */

export const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
export const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
export const JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

export const FORM_TYPE = "application/x-www-form-urlencoded";

/** The `typ` of a delegated token. */
export const DELEGATED_TOKEN_TYPE = "delegated+jwt";

/** The `typ` that the library gives an agent's statement. It never passes as a client assertion. */
export const STATEMENT_TYPE = "statement+jwt";

/** A statement's `ath`, which ties it to one token, as in RFC 9449. */
export const tokenHash = (token: string): string => hash("sha256", token, "base64url");

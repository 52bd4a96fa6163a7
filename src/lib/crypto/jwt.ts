import type { KeyObject } from "node:crypto";
import { compactVerify, decodeJwt, decodeProtectedHeader, SignJWT } from "jose";
import type { JsonObject } from "../base/json-values.ts";

/** The algorithms that a client key may sign with, by the key's type. */
const ALGORITHMS = { ec: ["ES256"], ed25519: ["EdDSA", "Ed25519"], rsa: ["RS256"] } as const;

export const JWT_ALGORITHMS = Object.values(ALGORITHMS).flat();

/** A decoded token. Nothing in it can be trusted until `isSignedBy` says so. */
export interface Jwt {
  token: string;
  header: JsonObject;
  payload: JsonObject;
}

/** Base64 leaves spare bits in a last character, so one signature could otherwise be written several ways. */
export function hasCanonicalSignature(token: string): boolean {
  const signature = token.slice(token.lastIndexOf(".") + 1);
  return Buffer.from(signature, "base64url").toString("base64url") === signature;
}

export function decodeToken(token: string): Jwt | undefined {
  if (!/^[\w.-]+$/.test(token) || !hasCanonicalSignature(token)) return undefined;
  try {
    return { token, header: decodeProtectedHeader(token), payload: decodeJwt(token) };
  } catch {
    return undefined;
  }
}

export async function isSignedBy({ token, header }: Jwt, key: KeyObject): Promise<boolean> {
  if ("crit" in header) return false;
  return compactVerify(token, key, { algorithms: JWT_ALGORITHMS }).then(
    () => true,
    () => false,
  );
}

export function signToken(
  key: KeyObject,
  header: { typ: string; kid?: string },
  payload: object,
): Promise<string> {
  const [alg] = ALGORITHMS[key.asymmetricKeyType as keyof typeof ALGORITHMS];
  return new SignJWT({ ...payload }).setProtectedHeader({ alg, ...header }).sign(key);
}

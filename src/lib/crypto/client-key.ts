import { createPrivateKey, createPublicKey, hash, KeyObject, type webcrypto } from "node:crypto";
import { canonical } from "../base/canonical.ts";
import { Refusal } from "../base/errors.ts";
import { isObject } from "../base/json-values.ts";
import { plainPem } from "./pem.ts";

/** The public key of an agent's orchestrator, with only the members that RFC 7638 hashes. */
export type ClientJwk = Record<string, string>;

const CLIENT_KEY_KINDS = "P-256, Ed25519, or RSA of 2048 to 8192 bits";

export const thumbprintOf = (jwk: ClientJwk): string => hash("sha256", canonical(jwk), "base64url");

/** A short form in hex, since a thumbprint may start with a dash and pass for a flag. */
export const clientKeyId = (thumbprint: string): string =>
  Buffer.from(thumbprint, "base64url").toString("hex", 0, 4);

export const keyOfJwk = (jwk: ClientJwk): KeyObject => createPublicKey({ format: "jwk", key: jwk });

export const jwkOf = (publicKey: KeyObject): ClientJwk => publicKey.export({ format: "jwk" }) as ClientJwk;

function isSupported({ asymmetricKeyType: type, asymmetricKeyDetails: details = {} }: KeyObject): boolean {
  const { namedCurve, modulusLength = 0, publicExponent } = details;
  if (type === "rsa") return modulusLength >= 2048 && modulusLength <= 8192 && publicExponent === 65537n;
  return type === "ed25519" || (type === "ec" && namedCurve === "prime256v1");
}

/** A PEM as it is; from JSON, a JWK or the only key of a set. */
function sourceOf(given: unknown): string | { format: "jwk"; key: webcrypto.JsonWebKey } {
  if (typeof given === "string" && !given.trimStart().startsWith("{")) return plainPem(given);
  const value: unknown = typeof given === "string" ? JSON.parse(given.trim()) : given;
  const key = isObject(value) && Array.isArray(value.keys) && value.keys.length === 1 ? value.keys[0] : value;
  return { format: "jwk", key };
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The canonical form of a public key given as a JWK or a PEM. The refusal never repeats the text. */
export function readClientKey(given: unknown): ClientJwk {
  const source = attempt(() => sourceOf(given));
  const isPrivate =
    typeof source === "string" ? source.includes("PRIVATE KEY") : source?.key?.d !== undefined;
  if (isPrivate) {
    throw new Refusal(
      "invalid_input",
      "That is a private key, which stays with the agent. Give its public half: `openssl pkey -in KEY -pubout`.",
    );
  }
  const key = source && attempt(() => createPublicKey(source));
  if (key && isSupported(key)) return jwkOf(key);
  throw new Refusal(
    "invalid_input",
    `A client key is one public key, as a JWK or a PEM: ${CLIENT_KEY_KINDS}.`,
  );
}

/** The private half, as a key object, a JWK or a PEM. */
export function readPrivateClientKey(given: unknown): KeyObject {
  const key = given instanceof KeyObject ? given : attempt(() => createPrivateKey(sourceOf(textOf(given))));
  if (key?.type === "private" && isSupported(key)) return key;
  throw new Refusal(
    "invalid_input",
    `That is not a private client key. Give an unencrypted PEM or a JWK: ${CLIENT_KEY_KINDS}.`,
  );
}

const textOf = (given: unknown): unknown => (Buffer.isBuffer(given) ? given.toString() : given);

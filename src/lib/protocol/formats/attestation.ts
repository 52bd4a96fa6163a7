import type { KeyObject } from "node:crypto";
import { type JWTPayload, jwtVerify, SignJWT } from "jose";
import { parsePublicKey } from "../../crypto/ssh-keys.ts";
import type { Bundle } from "../api/offline.ts";
import type { ReceiptClaims } from "./receipt.ts";

/** What a plane vouches for with its identity key, by the `typ` that keeps each apart from the rest. */
export interface Attestations {
  /** The log had this hash at this entry. */
  "checkpoint+jwt": { seq: number; hash: string };
  /** An agent made this statement while it held a live delegated token. */
  "receipt+jwt": ReceiptClaims;
  /** An invitation to log in. The caller's nonce shows that it is fresh. */
  "challenge+jwt": { id: string; nonce: string; seal_key: string; expires_at: string };
  /** What a machine with no network needs to draw cards and to seal. */
  "bundle+jwt": Bundle;
}

export const attest = <Type extends keyof Attestations>(
  identity: KeyObject,
  typ: Type,
  claims: Attestations[Type] & JWTPayload,
): Promise<string> =>
  new SignJWT(claims).setProtectedHeader({ alg: "EdDSA", typ }).setIssuedAt().sign(identity);

/** The claims, or undefined unless the plane whose public key line is given signed them as `typ`. */
export async function readAttestation<Type extends keyof Attestations>(
  planeKey: string,
  typ: Type,
  jws: string,
): Promise<Attestations[Type] | undefined> {
  const { key } = parsePublicKey(planeKey);
  const verified = await jwtVerify<Attestations[Type]>(jws, key, { typ, algorithms: ["EdDSA"] }).catch(
    () => undefined,
  );
  return verified?.payload;
}

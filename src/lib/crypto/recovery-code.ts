import { createPrivateKey, type KeyObject, randomBytes } from "node:crypto";
import { base32crockford } from "@scure/base";

/** The fixed start of an Ed25519 private key in PKCS #8; the 32-byte seed follows it. */
const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");

/** A recovery code is the seed of a signing key, in groups that are easy to write down. */
export const newRecoveryCode = (): string =>
  base32crockford.encode(randomBytes(32)).replace(/(.{4})(?=.)/g, "$1-");

export function recoveryKeyOf(code: string): KeyObject {
  const seed = base32crockford.decode(code.replace(/[\s-]/g, ""));
  return createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: "der", type: "pkcs8" });
}

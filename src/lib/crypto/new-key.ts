import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";

const AS_PEM = {
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
} as const;

const GENERATORS = {
  ed25519: () => generateKeyPairSync("ed25519", AS_PEM),
  p256: () => generateKeyPairSync("ec", { namedCurve: "P-256", ...AS_PEM }),
};

/**
 * The key is made as text and read back. One that comes straight from the generator shares a lock with
 * it, and Node hangs for good if it collects the generator while it exports that key as a JWK.
 */
export const newPrivateKey = (type: keyof typeof GENERATORS): KeyObject =>
  createPrivateKey(GENERATORS[type]().privateKey);

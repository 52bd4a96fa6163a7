import { createPrivateKey, createPublicKey, generateKeyPairSync } from "node:crypto";

/** As `generateKeyPairSync`, for keys of any type, and safe to export. */
export function newKeyPair(type, options) {
  const privateKeyEncoding = { type: "pkcs8", format: "pem" };
  const privateKey = createPrivateKey(
    generateKeyPairSync(type, { ...options, privateKeyEncoding }).privateKey,
  );
  return { privateKey, publicKey: createPublicKey(privateKey) };
}

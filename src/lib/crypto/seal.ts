import { Aes256Gcm, CipherSuite, DhkemX25519HkdfSha256, HkdfSha256 } from "@hpke/core";
import { sha256Hex } from "../base/canonical.ts";
import { Refusal } from "../base/errors.ts";

export const SEAL_SUITE = "DHKEM(X25519, HKDF-SHA256), HKDF-SHA256, AES-256-GCM";

/** HPKE's `info`. What is sealed under one label does not open under the other. */
export const CREDENTIAL_LABEL = "outturn seal v1 egress-credential";
export const MANAGE_TOKEN_LABEL = "outturn seal v1 manage-token";

const ENCAPSULATED_KEY_BYTES = 32;

const suite = new CipherSuite({
  kem: new DhkemX25519HkdfSha256(),
  kdf: new HkdfSha256(),
  aead: new Aes256Gcm(),
});

/** Both halves in hex. */
export interface SealKeyPair {
  publicKey: string;
  privateKey: string;
}

export const sealKeyId = (publicKey: string): string => sha256Hex(Buffer.from(publicKey, "hex")).slice(0, 16);

export async function newSealKeyPair(): Promise<SealKeyPair> {
  const pair = await suite.kem.generateKeyPair();
  return {
    publicKey: Buffer.from(await suite.kem.serializePublicKey(pair.publicKey)).toString("hex"),
    privateKey: Buffer.from(await suite.kem.serializePrivateKey(pair.privateKey)).toString("hex"),
  };
}

/** The encapsulated key, then the ciphertext. It opens only with the same label and binding. */
export async function seal(
  publicKey: string,
  label: string,
  binding: Uint8Array,
  plaintext: Uint8Array,
): Promise<Buffer> {
  const recipientPublicKey = await suite.kem.deserializePublicKey(Buffer.from(publicKey, "hex"));
  const { enc, ct } = await suite.seal({ recipientPublicKey, info: Buffer.from(label) }, plaintext, binding);
  return Buffer.concat([Buffer.from(enc), Buffer.from(ct)]);
}

export async function unseal(
  privateKey: string,
  label: string,
  binding: Uint8Array,
  sealed: Uint8Array,
): Promise<Buffer> {
  const recipientKey = await suite.kem.deserializePrivateKey(Buffer.from(privateKey, "hex"));
  const enc = sealed.subarray(0, ENCAPSULATED_KEY_BYTES);
  const ciphertext = sealed.subarray(ENCAPSULATED_KEY_BYTES);
  try {
    return Buffer.from(
      await suite.open({ recipientKey, enc, info: Buffer.from(label) }, ciphertext, binding),
    );
  } catch {
    throw new Refusal(
      "seal_invalid",
      "The seal does not open here: it was made for another key, purpose or binding. Seal it again.",
    );
  }
}

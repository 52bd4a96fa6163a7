import { hash, type KeyObject, sign, verify } from "node:crypto";
import { type PublicKey, publicKeyFromBlob, publicKeyOf } from "./ssh-keys.ts";
import { SshReader, sshStrings, uint32 } from "./ssh-wire.ts";

/** Keeps a signature made for anything else, such as a git commit, from counting as a decision. */
export const NAMESPACE = "decision@outturn";

export const SIGNATURE_BEGIN = "-----BEGIN SSH SIGNATURE-----";
const SIGNATURE_END = "-----END SSH SIGNATURE-----";
const MAGIC = Buffer.from("SSHSIG");
const VERSION = 1;

/** The flag by which a security key says that someone touched it. */
export const TOUCHED = 0x01;

export const armorSignature = (blob: Buffer): string =>
  [SIGNATURE_BEGIN, ...(blob.toString("base64").match(/.{1,70}/g) ?? []), SIGNATURE_END, ""].join("\n");

export function signatureBlob(armored: string): Buffer {
  const text = armored.trim();
  if (!text.startsWith(SIGNATURE_BEGIN) || !text.endsWith(SIGNATURE_END)) {
    throw new Error("it is not an SSH signature");
  }
  return Buffer.from(text.slice(SIGNATURE_BEGIN.length, -SIGNATURE_END.length), "base64");
}

const signedData = (message: string, hashName: string): Buffer =>
  Buffer.concat([MAGIC, sshStrings(NAMESPACE, "", hashName, hash(hashName, message, "buffer"))]);

/** Signs with an Ed25519 key, giving what `ssh-keygen -Y sign` would. */
export function signSshsig(privateKey: KeyObject, message: string): string {
  const publicKey = publicKeyOf(privateKey);
  const signature = sshStrings(publicKey.type, sign(null, signedData(message, "sha512"), privateKey));
  const fields = sshStrings(publicKey.blob, NAMESPACE, "", "sha512", signature);
  return armorSignature(Buffer.concat([MAGIC, uint32(VERSION), fields]));
}

/**
 * Returns the key that signed `message`, or throws an Error that says what is wrong.
 * The caller must still check who owns the key.
 */
export function verifySshsig(armored: string, message: string): PublicKey {
  const reader = new SshReader(signatureBlob(armored));
  if (!reader.take(MAGIC.length).equals(MAGIC) || reader.uint32() !== VERSION) {
    throw new Error("its version is not known");
  }
  const publicKey = publicKeyFromBlob(reader.string());
  if (reader.text() !== NAMESPACE) throw new Error(`it was not made under the namespace ${NAMESPACE}`);
  reader.string();
  const hashName = reader.text();
  if (hashName !== "sha512" && hashName !== "sha256") throw new Error("its hash function is not known");
  const signature = new SshReader(reader.string());
  reader.end();

  const sameType = signature.text() === publicKey.type;
  const raw = signature.string();
  // A security key signs its flags and counter too, under the application that its public key names.
  const { application } = publicKey;
  const flagsAndCounter = signature.take(application ? 5 : 0);
  signature.end();
  const data = signedData(message, hashName);
  const signed = application ? Buffer.concat([sha256(application), flagsAndCounter, sha256(data)]) : data;
  if (!sameType || !isSignatureOf(publicKey.key, signed, raw))
    throw new Error("it does not match what was signed");
  // `ssh-keygen -Y verify` does not look at this flag.
  if (application && !(flagsAndCounter.readUInt8() & TOUCHED)) {
    throw new Error("the security key made it without a touch");
  }
  return publicKey;
}

const sha256 = (data: Buffer): Buffer => hash("sha256", data, "buffer");

function isSignatureOf(key: KeyObject, data: Buffer, raw: Buffer): boolean {
  if (key.asymmetricKeyType === "ed25519") return verify(null, data, key, raw);
  const numbers = new SshReader(raw);
  const pair = Buffer.concat([numbers.mpint(32), numbers.mpint(32)]);
  numbers.end();
  return verify("sha256", data, { key, dsaEncoding: "ieee-p1363" }, pair);
}

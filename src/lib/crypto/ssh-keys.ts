import { createPublicKey, hash, type KeyObject } from "node:crypto";
import { Refusal } from "../base/errors.ts";
import { SshReader, sshStrings } from "./ssh-wire.ts";

const ED25519 = "ssh-ed25519";

function readEd25519(reader: SshReader): KeyObject {
  const x = reader.string().toString("base64url");
  return createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
}

/** Only an uncompressed point is taken, so that a key has one spelling and one fingerprint. */
function readP256(reader: SshReader): KeyObject {
  const [curve, point] = [reader.text(), reader.string()];
  if (curve !== "nistp256" || point.length !== 65 || point[0] !== 4)
    throw new TypeError("its point is malformed");
  const [x, y] = [point.subarray(1, 33).toString("base64url"), point.subarray(33).toString("base64url")];
  return createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
}

const KEY_READERS = new Map([
  [ED25519, readEd25519],
  ["ecdsa-sha2-nistp256", readP256],
  ["sk-ssh-ed25519@openssh.com", readEd25519],
  ["sk-ecdsa-sha2-nistp256@openssh.com", readP256],
]);

const SUPPORTED_KEYS = "Ed25519, ECDSA P-256, or a security key (ed25519-sk, ecdsa-sk)";

/** Whether a key's line, or its type, is that of a FIDO2 key. The type alone does not prove hardware. */
export const isSecurityKey = (line: string): boolean => line.startsWith("sk-");

export interface PublicKey {
  type: string;
  /** The OpenSSH line without its comment: the canonical form that is stored and hashed. */
  line: string;
  /** As `ssh-keygen -l` prints it. */
  fingerprint: string;
  blob: Buffer;
  key: KeyObject;
  /** What a security key was made for, usually `ssh:`. Each of its signatures covers this. */
  application?: Buffer;
}

export const FINGERPRINT = /^SHA256:[A-Za-z0-9+/]{43}$/;

/** Throws on anything but a whole, supported key. */
export function publicKeyFromBlob(blob: Buffer): PublicKey {
  const reader = new SshReader(blob);
  const type = reader.text();
  const readKey = KEY_READERS.get(type);
  if (!readKey) throw new TypeError("its key type is not supported");
  const key = readKey(reader);
  const application = isSecurityKey(type) && reader.string();
  reader.end();
  return {
    type,
    line: `${type} ${blob.toString("base64")}`,
    fingerprint: `SHA256:${hash("sha256", blob, "base64").replace(/=+$/, "")}`,
    blob,
    key,
    ...(application && { application }),
  };
}

/** The refusal never repeats the text, which may be a private key pasted by mistake. */
export function parsePublicKey(line: string): PublicKey {
  const [type = "", encoded = ""] = line.trim().split(/\s+/);
  try {
    const key = publicKeyFromBlob(Buffer.from(encoded, "base64"));
    if (key.type === type && !line.trim().includes("\n")) return key;
  } catch {}
  const isOtherKind = /^(ssh|ecdsa|sk)-/.test(type) && !KEY_READERS.has(type);
  throw new Refusal(
    "invalid_input",
    isOtherKind
      ? `That type of key cannot sign here. Use ${SUPPORTED_KEYS}.`
      : "That is not a public key. Give the one line that `outturn keys show` prints.",
  );
}

/** The OpenSSH form of an Ed25519 key, given either half of it. */
export function publicKeyOf(key: KeyObject): PublicKey {
  const { x = "" } = key.export({ format: "jwk" });
  return publicKeyFromBlob(sshStrings(ED25519, Buffer.from(x, "base64url")));
}

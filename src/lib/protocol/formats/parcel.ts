import { hash } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { base32nopad } from "@scure/base";
import { Refusal } from "../../base/errors.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { SshReader, sshStrings } from "../../crypto/ssh-wire.ts";
import { armorSignature, signatureBlob } from "../../crypto/sshsig.ts";
import { splitDecision } from "./statement.ts";

/**
 * A parcel is a signed bundle or decision as capital letters and digits alone, which mail, chat and
 * scanners all leave readable. It is a checksum, then the signed text's binary fields, deflated, in base32.
 * The checksum only tells damage from forgery: trust comes from the signature inside.
 */

export type ParcelKind = "bundle" | "decision";

export const CHECKSUM_LENGTH = 8;

const checksumOf = (body: string) => base32nopad.encode(hash("sha256", body, "buffer").subarray(0, 5));

/** What every decision repeats, so that its QR code fits 80 columns. It is part of the format: never change it. */
const dictionary = Buffer.concat([
  sshStrings("sk-ecdsa-sha2-nistp256@openssh.com", "nistp256", "sk-ssh-ed25519@openssh.com", "ssh:"),
  sshStrings("decision@outturn", "", "sha512", "ssh-ed25519"),
  Buffer.from(
    '{"expires_at":"20Z","hash":"","kind":"confirm","person":"","plane":"SHA256:","subject":"","version":1}\n',
  ),
  Buffer.from("SSHSIG\0\0\0\x01\0\0\0"),
]);

interface Fields {
  of(signed: string): Buffer[];
  join(fields: SshReader): string;
}

/** Base64 is undone first, as it would hide from deflate what repeats. */
const FIELDS: Record<ParcelKind, Fields> = {
  bundle: {
    of: (jws) => jws.split(".").map((part) => Buffer.from(part, "base64url")),
    join: (fields) =>
      [fields.string(), fields.string(), fields.string()].map((part) => part.toString("base64url")).join("."),
  },
  decision: {
    of(signed) {
      const [statement, signature] = splitDecision(signed);
      return [Buffer.from(statement), signatureBlob(signature)];
    },
    join: (fields) => fields.text() + armorSignature(fields.string()),
  },
};

export function packParcel(kind: ParcelKind, signed: string): string {
  const body = base32nopad.encode(deflateRawSync(sshStrings(...FIELDS[kind].of(signed)), { dictionary }));
  return checksumOf(body) + body;
}

export function unpackParcel(kind: ParcelKind, parcel: string): string {
  const body = parcel.slice(CHECKSUM_LENGTH);
  try {
    if (checksumOf(body) !== parcel.slice(0, CHECKSUM_LENGTH)) throw new Error();
    const fields = new SshReader(
      inflateRawSync(base32nopad.decode(body), { dictionary, maxOutputLength: LIMITS.bundleBytes }),
    );
    const signed = FIELDS[kind].join(fields);
    fields.end();
    return signed;
  } catch (error) {
    if ((error as { code?: string }).code === "ERR_BUFFER_TOO_LARGE") {
      throw new Refusal("too_large", `That ${kind} is over the limit of ${formatBytes(LIMITS.bundleBytes)}.`);
    }
    throw new Refusal(
      "invalid_bundle",
      `That ${kind} was changed or cut short on its way here. Copy or scan it again.`,
    );
  }
}

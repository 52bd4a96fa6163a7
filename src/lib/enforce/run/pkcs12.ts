// Writes the two kinds of PKCS #12 file (RFC 7292) that Java reads. It only frames bytes that Node made,
// because an ASN.1 library would parse every root certificate at the start of every run.
import type { KeyObject } from "node:crypto";

/** One DER value. */
function encode(tag: number, ...parts: Buffer[]): Buffer {
  const size = parts.reduce((sum, part) => sum + part.length, 0);
  const digits: number[] = [];
  for (let rest = size; rest > 0; rest >>= 8) digits.unshift(rest & 0xff);
  const header = size < 0x80 ? [tag, size] : [tag, 0x80 + digits.length, ...digits];
  return Buffer.concat([Buffer.from(header), ...parts]);
}

const sequence = (...parts: Buffer[]) => encode(0x30, ...parts);
const set = (part: Buffer) => encode(0x31, part);
const octets = (part: Buffer) => encode(0x04, part);
const explicit = (part: Buffer) => encode(0xa0, part);
const oid = (hex: string) => encode(0x06, Buffer.from(hex, "hex"));

const VERSION = encode(0x02, Buffer.of(3));
const DATA = oid("2a864886f70d010701"); // 1.2.840.113549.1.7.1
const KEY_BAG = oid("2a864886f70d010c0a0102"); // 1.2.840.113549.1.12.10.1.2
const CERTIFICATE_BAG = oid("2a864886f70d010c0a0103"); // 1.2.840.113549.1.12.10.1.3
const X509_CERTIFICATE = oid("2a864886f70d01091601"); // 1.2.840.113549.1.9.22.1
const LOCAL_KEY_ID = oid("2a864886f70d010915"); // 1.2.840.113549.1.9.21
const JAVA_TRUSTED_USAGE = oid("6086480186f966adca7b0101"); // 2.16.840.1.113894.746875.1.1
const ANY_USAGE = oid("551d2500"); // 2.5.29.37.0

const attribute = (type: Buffer, value: Buffer) => set(sequence(type, set(value)));
const data = (content: Buffer) => sequence(DATA, explicit(octets(content)));
const file = (bags: Buffer[]) => sequence(VERSION, data(sequence(data(sequence(...bags)))));

function certificateBag(pem: string, attributes: Buffer): Buffer {
  const certificate = Buffer.from(pem.replace(/-----[A-Z ]+-----/g, ""), "base64");
  const value = sequence(X509_CERTIFICATE, explicit(octets(certificate)));
  return sequence(CERTIFICATE_BAG, explicit(value), attributes);
}

export function encodeTrustStore(certificates: string[]): Buffer {
  const trusted = attribute(JAVA_TRUSTED_USAGE, ANY_USAGE);
  return file(certificates.map((pem) => certificateBag(pem, trusted)));
}

export function encodeKeyStore(certificate: string, key: KeyObject, passphrase: string): Buffer {
  const id = attribute(LOCAL_KEY_ID, octets(Buffer.of(1)));
  const encrypted = key.export({ format: "der", type: "pkcs8", cipher: "aes-256-cbc", passphrase });
  return file([sequence(KEY_BAG, explicit(encrypted), id), certificateBag(certificate, id)]);
}

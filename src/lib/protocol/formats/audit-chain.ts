import { canonical, sha256Hex } from "../../base/canonical.ts";

/** The hash that stands before the first entry. */
export const GENESIS = "0".repeat(64);

/** The part of an entry that every reader sees. */
export interface EntryHeader {
  seq: number;
  at: string;
  type: string;
}

/** A reader who may see the body gets its fields and `salt`; any other gets only its `digest`. */
export interface Entry extends EntryHeader {
  hash: string;
  salt?: string;
  digest?: string;
  /** On the last entry of an export: the plane's signed checkpoint for this entry. */
  checkpoint?: string;
  [field: string]: unknown;
}

/** The salt keeps a reader from guessing a body that they may not see. */
export const bodyDigest = (salt: string, canonicalBody: string): string => sha256Hex(salt + canonicalBody);

/** Covers the entry before, the header and the digest, one to a line. None can hold a line feed. */
export const linkHash = (previous: string, { seq, at, type }: EntryHeader, digest: string): string =>
  sha256Hex(`${previous}\n${seq}\n${at}\n${type}\n${digest}`);

/** The digest that an entry's hash must cover, or undefined if it is hidden yet carries fields. */
export function digestOf(entry: Entry): string | undefined {
  const { seq: _seq, at: _at, type: _type, hash: _hash, checkpoint: _end, salt, digest, ...body } = entry;
  if (digest === undefined) return typeof salt === "string" ? bodyDigest(salt, canonical(body)) : undefined;
  return salt === undefined && Object.keys(body).length === 0 ? digest : undefined;
}

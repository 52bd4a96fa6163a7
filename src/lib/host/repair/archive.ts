import { createHash } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { requireNewFile, streamToNewFile } from "../../files/write-file.ts";
import { EVERYONE } from "../../plane/auth/visibility.ts";
import { archivedThrough, packLinks } from "../../plane/features/audit/archived-links.ts";
import { asExport, chainPages, PAGE_SIZE } from "../../plane/features/audit/chain-pages.ts";
import { entryOf, headOf } from "../../plane/features/audit/entries.ts";
import type { Plane } from "../../plane/plane.ts";
import { attest } from "../../protocol/formats/attestation.ts";
import { type Entry, GENESIS } from "../../protocol/formats/audit-chain.ts";
import { AuditVerifier, brokenAt, isNeverArchived } from "../../protocol/formats/audit-verify.ts";
import { blockOf } from "../../store/audit-blocks.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import { hostActor } from "./on-host.ts";

/** The last entry of the unbroken run that is older than `before`. The newest entry always stays. */
async function lastBefore(reader: Reader, after: number, before: number): Promise<Entry | undefined> {
  let last: Entry | undefined;
  for await (const entries of chainPages(reader, [after + 1, (await headOf(reader)).seq - 1], entryOf)) {
    for (const entry of entries) {
      if (Date.parse(entry.at) >= before) return last;
      last = entry;
    }
  }
  return last;
}

/** Writes an export that ends at `last`, checking the chain on the way. Gives the file's SHA-256. */
async function writeArchive(plane: Plane, out: string, { seq, hash }: Entry): Promise<string> {
  const checkpoint = await attest(plane.identity.privateKey, "checkpoint+jwt", { seq, hash });
  const [verifier, digest] = [new AuditVerifier(), createHash("sha256")];
  async function* checked() {
    for await (const entries of chainPages(plane.store.reader(), [1, seq], entryOf)) {
      for (const entry of entries) verifier.add(entry);
      yield entries;
    }
    if (verifier.entries < seq) throw brokenAt(verifier.entries + 1, "it is missing");
  }
  async function* digested() {
    for await (const text of asExport(checked(), checkpoint)) {
      digest.update(text);
      yield text;
    }
  }
  await streamToNewFile(out, digested());
  return digest.digest("hex");
}

/** Swaps one page of entries for their links. Each page is a transaction, so the lock is held briefly. */
async function dropBodies(tx: Tx, first: number, last: number): Promise<number> {
  if ((await archivedThrough(tx)) !== first - 1)
    throw new Refusal("failed", "Another archive is being made at the same time. Keep both files.");
  const read = async (from: number, to: number) =>
    (await chainPages(tx, [from, to], entryOf).next()).value ?? [];
  const previous: Entry[] = first > 1 ? await read(first - 1, first - 1) : [];
  const entries: Entry[] = await read(first, last);
  const archivedSeqs = entries.filter((entry) => !isNeverArchived(entry)).map(({ seq }) => seq);
  if (archivedSeqs.length > 0) {
    await tx.db.deleteFrom("audit").where("seq", "in", archivedSeqs).execute();
    await tx.db.deleteFrom("entry_names").where("entry", "in", archivedSeqs).execute();
    await tx.db.deleteFrom("stretch_calls").where("stretch", "in", [first, last].map(blockOf)).execute();
  }
  const links = packLinks(previous[0]?.hash ?? GENESIS, entries);
  await tx.db.insertInto("archived_links").values(links).execute();
  return archivedSeqs.length;
}

/** Moves the bodies of old entries to a file. None leaves the database before the file is on disk. */
export async function archiveAuditLog(plane: Plane, before: number, out: string) {
  requireNewFile(out);
  const reader = plane.store.reader();
  const first = (await archivedThrough(reader)) + 1;
  const last = await lastBefore(reader, first - 1, before);
  if (!last) return { out: null, archived: 0 };
  const archive = { first, last: last.seq, sha256: await writeArchive(plane, out, last) };
  const summary = `archive entries ${first} to ${last.seq}`;
  let archived = 0;
  for (let from = first; from <= last.seq; from += PAGE_SIZE) {
    const to = Math.min(from + PAGE_SIZE - 1, last.seq);
    archived += await plane.store.write((tx) => {
      // Recorded in the same transaction as the first page, which frees space for it in a full database.
      if (from === first)
        tx.record("audit.archived", { visible_to: EVERYONE, ...hostActor(), summary, ...archive });
      return dropBodies(tx, from, to);
    });
  }
  return { out, archived, ...archive };
}

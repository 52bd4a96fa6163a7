import { iso } from "../../../base/time.ts";
import { attest } from "../../../protocol/formats/attestation.ts";
import { digestOf, type Entry } from "../../../protocol/formats/audit-chain.ts";
import type { AuditRow } from "../../../store/tables/audit.ts";
import type { Reader } from "../../../store/transaction.ts";
import type { Plane } from "../../plane.ts";

export const headOf = (reader: Reader) =>
  reader.db.selectFrom("head").select(["seq", "hash"]).executeTakeFirstOrThrow();

export async function signCheckpoint(plane: Plane, reader: Reader) {
  const head = await headOf(reader);
  return { ...head, checkpoint: await attest(plane.identity.privateKey, "checkpoint+jwt", head) };
}

function bodyOf({ body }: AuditRow): Record<string, unknown> | null {
  try {
    return JSON.parse(body);
  } catch {
    // Shown as it is, so that a check of the chain fails at this entry and says so.
    return { unreadable: body };
  }
}

/** The columns that filters use stand in for the body's own fields, so that editing one breaks the chain too. */
export function entryOf(row: AuditRow): Entry {
  const { seq, type } = row;
  const at = iso(row.at);
  const entry: Entry = {
    seq,
    at,
    type,
    ...bodyOf(row),
    visible_to: row.visible_to,
    agent: row.agent ?? undefined,
    person: row.person ?? undefined,
    session: row.session ?? undefined,
    salt: row.salt,
    hash: row.hash,
  };
  // These come first in an entry, where a body's fields of the same names would replace them.
  entry.seq = seq;
  entry.at = at;
  entry.type = type;
  return entry;
}

/** What a reader who may not see the body gets: enough to check the chain. */
export function hiddenEntryOf(row: AuditRow): Entry {
  const entry = entryOf(row);
  return { seq: entry.seq, at: entry.at, type: entry.type, digest: digestOf(entry) ?? "", hash: entry.hash };
}

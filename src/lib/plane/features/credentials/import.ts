import { Refusal } from "../../../base/errors.ts";
import type { SealedCredential, StoredItem } from "../../../protocol/api/credentials.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Tx } from "../../../store/transaction.ts";
import { type Caller, missingAuthority, requireAuthority } from "../../auth/caller.ts";
import { isShared, replacedBy, replaceSeal } from "./replace.ts";
import { storeCredential } from "./upload.ts";

function requireNamedByToken(caller: Caller, row: CredentialRow): void {
  if (caller.use !== "service") {
    throw new Refusal(
      "signature_required",
      `Rotating ${row.name} takes a signature. Use \`outturn credentials rotate\`.`,
    );
  }
  requireAuthority(caller, "credentials:rotate");
  if (!caller.token.terms.credential_ids?.includes(row.id)) {
    throw new Refusal(
      "forbidden",
      `This token may not rotate ${row.name}. Make one with \`outturn tokens create --credential ${row.name}\`.`,
    );
  }
  if (isShared(row) && !caller.person.access.holds("plane:admin", row.workspace_id))
    throw missingAuthority(caller.person.name, "plane:admin", undefined);
}

/** Imports without a signature: anyone who may seal can add, and a token can rotate those that it names. */
export async function importCredentials(
  tx: Tx,
  caller: Caller,
  items: SealedCredential[],
): Promise<StoredItem[]> {
  const stored: StoredItem[] = [];
  for (const item of items) {
    const row = await replacedBy(tx, caller.workspace, item);
    if (!row) {
      stored.push({ ...(await storeCredential(tx, caller, item)), status: "created" });
      continue;
    }
    requireNamedByToken(caller, row);
    const result = await replaceSeal(tx, row, item, caller.actor);
    stored.push(result);
    if (result.status === "unchanged") continue;
    // Not the signed kind's type, under which an auditor expects signatures.
    tx.record("credential.rotate_by_token", {
      visible_to: row.workspace_id,
      ...caller.actor,
      credential: row.id,
      fingerprint: result.fingerprint,
      summary: `rotate credential ${row.name}`,
    });
  }
  return stored;
}

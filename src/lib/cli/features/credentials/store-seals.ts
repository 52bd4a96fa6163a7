import type { SealedCredential, StoredItem } from "../../../protocol/api/credentials.ts";
import { credentialRotate } from "../../../protocol/kinds/credentials.ts";
import type { Operator } from "../../framework/operator.ts";
import type { Outcome } from "../../framework/outcome.ts";
import { type ChangeFlags, makeChange } from "../../signing/make-change.ts";

/**
 * Stores seals together or not at all: by a signed change, or with a token alone. `items` is absent from
 * an outcome that stored nothing yet, such as a dry run's.
 */
export async function storeSeals(
  operator: Operator,
  credentials: SealedCredential[],
  signed: boolean,
  flags: ChangeFlags,
): Promise<Outcome & { json: { items?: StoredItem[] } }> {
  if (signed || flags.propose) {
    const outcome = await makeChange(operator, credentialRotate, { credentials }, flags);
    return { ...outcome, json: outcome.json as object };
  }
  if (flags["dry-run"]) {
    const json = {
      changed: false,
      dry_run: true,
      proposal: null,
      would_store: credentials.map(({ name }) => name),
    };
    return {
      json: json as object,
      text: [`This was a dry run. It would store ${json.would_store.join(", ")}.`],
    };
  }
  const { items } = await (await operator.api()).call("POST /v1/credentials/import", {
    body: { credentials },
  });
  return { json: { items, ...{ changed: true, proposal: null } } };
}

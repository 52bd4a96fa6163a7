import { Refusal } from "../../../base/errors.ts";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import type { CredentialView, SealedCredential } from "../../../protocol/api/credentials.ts";
import { type Binding, isForEveryWorkspace, nameTaken } from "../../../protocol/formats/binding.ts";
import { sealDigest } from "../../../protocol/kinds/credentials.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import { type Caller, noSuchWorkspace, requireAuthority, workspacesOf } from "../../auth/caller.ts";
import type { Workspace } from "../../state/directory.ts";
import { currentSealKey } from "../../state/seal-keys.ts";
import { bindingOf, findLiveCredential, viewCredential } from "./credentials.ts";

/** The encapsulated key and the tag. */
const SEAL_OVERHEAD = 32 + 16;

/** A secret may grow by a prefix, or by base64 for Basic authentication. */
const MAX_SEAL_BYTES = 2 * LIMITS.secretBytes;

/** Where a credential is kept. The caller must be able to seal in every workspace that it is bound to. */
async function owningWorkspace(reader: Reader, caller: Caller, binding: Binding): Promise<Workspace> {
  if (isForEveryWorkspace(binding)) {
    requireAuthority(caller, "plane:admin");
    return caller.workspace;
  }
  const own = await workspacesOf(reader, caller);
  const bound = [...binding.workspaces].map((id) => {
    const workspace = own.find((each) => each.id === id);
    if (!workspace) throw noSuchWorkspace(id);
    requireAuthority(caller, "credentials:seal", workspace);
    return workspace;
  });
  return bound.find(({ id }) => id === caller.workspace.id) ?? bound[0] ?? caller.workspace;
}

export async function checkSeal(
  reader: Reader,
  { sealed, key_id }: Pick<SealedCredential, "sealed" | "key_id">,
): Promise<void> {
  const bytes = Buffer.byteLength(sealed, "base64");
  if (bytes <= SEAL_OVERHEAD) throw new Refusal("invalid_input", "sealed is too short to hold a secret.");
  if (bytes > MAX_SEAL_BYTES) {
    throw new Refusal("too_large", `The secret is over the limit of ${formatBytes(LIMITS.secretBytes)}.`);
  }
  const current = await currentSealKey(reader);
  if (key_id === current.key_id) return;
  throw new Refusal(
    "pin_mismatch",
    `That was sealed to key ${key_id}, and this plane's gateway has ${current.key_id}. Check the pin, and seal it again.`,
  );
}

/** Needs no signature, because a credential does nothing until a signed rule uses it. */
export async function storeCredential(
  tx: Tx,
  caller: Caller,
  body: SealedCredential,
): Promise<CredentialView> {
  const binding = ownBindingOf(body);
  const workspace = await owningWorkspace(tx, caller, binding);
  await checkSeal(tx, body);
  return insertCredential(tx, workspace, body, binding, caller.actor);
}

export function ownBindingOf(body: SealedCredential): Binding {
  const binding = bindingOf(body);
  if (binding.credential === body.id) return binding;
  throw new Refusal("invalid_input", "The binding names another credential's id.");
}

/** What a new seal sets. A hash of the secret would let a weak one be guessed, so the fingerprint is the seal's. */
export const sealColumns = ({ sealed, key_id, form }: SealedCredential) => ({
  sealed,
  key_id,
  fingerprint: sealDigest(sealed).slice(0, 16),
  form: form ? JSON.stringify(form) : null,
});

export async function insertCredential(
  tx: Tx,
  workspace: Workspace,
  body: SealedCredential,
  binding: Binding,
  actor: Actor,
): Promise<CredentialView> {
  const row: CredentialRow = {
    id: body.id,
    name: body.name,
    binding: body.binding,
    ...sealColumns(body),
    revision: body.revision ?? null,
    workspace_id: workspace.id,
    created_by: actor.token ?? actor.person ?? "plane",
    created_at: tx.now,
    rotated_by: null,
    rotated_at: null,
    last_used_at: null,
    revoked_at: null,
  };
  if (!(await tx.insertRow("credentials", row))) return viewCredential(await sameAsStored(tx, row));

  const summary = `seal credential ${row.name} for ${binding.hosts.join(", ")}`;
  tx.record("credential.seal", { visible_to: workspace.id, ...actor, credential: row.id, summary });
  return viewCredential(row, binding);
}

/** Sending the same seal twice is harmless. Any other clash of id or name is refused. */
async function sameAsStored(reader: Reader, row: CredentialRow): Promise<CredentialRow> {
  const stored = await reader.db
    .selectFrom("credentials")
    .selectAll()
    .where("id", "=", row.id)
    .executeTakeFirst();
  if (stored?.revoked_at) {
    throw new Refusal(
      "credential_revoked",
      "That credential was revoked, and its id is never used again. Seal a new one.",
    );
  }
  if (stored?.name === row.name && stored.binding === row.binding && stored.fingerprint === row.fingerprint)
    return stored;
  if (await findLiveCredential(reader, row.workspace_id, row.name)) throw nameTaken(row.name);
  throw new Refusal(
    "already_exists",
    "Another credential has that id. Seal the secret again to get a new one.",
  );
}

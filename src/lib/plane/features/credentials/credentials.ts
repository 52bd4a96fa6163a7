import { Refusal } from "../../../base/errors.ts";
import { iso, isoOrNull } from "../../../base/time.ts";
import type { CredentialView } from "../../../protocol/api/credentials.ts";
import { type Binding, bindsWorkspace, parseBinding } from "../../../protocol/formats/binding.ts";
import { findById } from "../../../store/lookup.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Reader } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import type { Workspace } from "../../state/directory.ts";

export const credentialsOf = (reader: Reader, workspaceId: string) =>
  reader.db.selectFrom("credentials").selectAll().where("workspace_id", "=", workspaceId);

export const findLiveCredential = (reader: Reader, workspaceId: string, name: string) =>
  credentialsOf(reader, workspaceId)
    .where("name", "=", name.toLowerCase())
    .where("revoked_at", "is", null)
    .executeTakeFirst();

/** By name or id. A name means the live credential, or failing that the last to have had it. */
export async function credentialNamed(
  reader: Reader,
  workspace: Workspace,
  reference: string,
): Promise<CredentialRow> {
  const all = credentialsOf(reader, workspace.id);
  const row =
    (await findLiveCredential(reader, workspace.id, reference)) ??
    (await findById(all, reference)) ??
    (await all.where("name", "=", reference.toLowerCase()).orderBy("revoked_at", "desc").executeTakeFirst());
  if (!row) throw notFound("credential", reference, workspace, "credentials");
  return row;
}

/** The same, or one that another workspace keeps and whose binding names this one. */
export async function usableCredential(
  reader: Reader,
  workspace: Workspace,
  reference: string,
): Promise<CredentialRow> {
  const own = await findLiveCredential(reader, workspace.id, reference);
  if (own) return own;
  const elsewhere = await reader.db
    .selectFrom("credentials")
    .selectAll()
    .where("revoked_at", "is", null)
    .where(({ or, eb }) => or([eb("name", "=", reference), eb("id", "=", reference)]))
    .execute();
  const [shared, other] = elsewhere.filter((row) => bindsWorkspace(bindingOf(row), workspace.id));
  if (other) {
    throw new Refusal("invalid_input", `More than one shared credential is named ${reference}. Give its id.`);
  }
  return shared ?? credentialNamed(reader, workspace, reference);
}

/** For each name the live credential, or failing that the last to have had it. */
export async function credentialsNamed(
  reader: Reader,
  workspaceId: string,
  names: string[],
): Promise<CredentialRow[]> {
  if (names.length === 0) return [];
  const rows = await credentialsOf(reader, workspaceId).where("name", "in", names).execute();
  const until = (row: CredentialRow) => row.revoked_at ?? Number.MAX_SAFE_INTEGER;
  return [...new Map(rows.sort((a, b) => until(a) - until(b)).map((row) => [row.name, row])).values()];
}

export const credentialById = (reader: Reader, id: string): Promise<CredentialRow> =>
  reader.cached(`credential ${id}`, () =>
    reader.db.selectFrom("credentials").selectAll().where("id", "=", id).executeTakeFirstOrThrow(),
  );

export function requireUnrevoked(row: CredentialRow): CredentialRow {
  if (row.revoked_at === null) return row;
  throw new Refusal(
    "credential_revoked",
    `Credential ${row.name} was revoked. A person must seal a new one, and sign a rule that uses it.`,
  );
}

const attachedHeaders = new WeakMap<CredentialRow, string>();

/** The header that a rule's credentials go in. The gateway goes by the binding once its seal has opened. */
export function attachedHeaderOf([row]: CredentialRow[]): string | undefined {
  if (!row) return undefined;
  if (!attachedHeaders.has(row)) {
    const binding = storedBindingOf(row);
    attachedHeaders.set(row, binding.kind === "static" ? binding.header : "authorization");
  }
  return attachedHeaders.get(row);
}

/** It was valid when it was stored, so an invalid one has been edited. */
function storedBindingOf(row: CredentialRow): Binding {
  try {
    return bindingOf(row);
  } catch {
    throw new Refusal("seal_invalid", `The binding of credential ${row.name} was altered. Seal it again.`);
  }
}

export const bindingOf = (row: Pick<CredentialRow, "binding">): Binding =>
  parseBinding(Buffer.from(row.binding, "base64"));

export const viewCredential = (row: CredentialRow, binding = bindingOf(row)): CredentialView => ({
  id: row.id,
  name: row.name,
  key_id: row.key_id,
  fingerprint: row.fingerprint,
  revision: row.revision,
  state: row.revoked_at === null ? "active" : "revoked",
  kind: binding.kind,
  hosts: binding.hosts,
  header: binding.kind === "static" ? binding.header : null,
  token_url: binding.kind === "static" ? null : binding.token_url,
  created_by: row.created_by,
  created_at: iso(row.created_at),
  rotated_by: row.rotated_by,
  rotated_at: isoOrNull(row.rotated_at),
  last_used_at: isoOrNull(row.last_used_at),
  revoked_at: isoOrNull(row.revoked_at),
});

import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { parsePublicKey } from "../../../crypto/ssh-keys.ts";
import { isPlaneRole } from "../../../protocol/model/authorities.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import { findPersonNamed, type Person, type PersonKey, type Workspace } from "../../state/directory.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";

export const viewPerson = (person: Person, workspace: Workspace) => ({
  id: person.id,
  name: person.name,
  roles: person.access.roleNamesAt(workspace.id),
  keys: person.keys,
});

/** A person who belongs to this workspace, or to none and so to whoever wants to tidy them away. */
export async function memberNamed(reader: Reader, workspace: Workspace, name: string): Promise<Person> {
  const person = await findPersonNamed(reader, name);
  if (person && (person.access.isMemberOf(workspace.id) || person.access.roles.length === 0)) return person;
  throw notFound("person", name, workspace, "people");
}

export const levelOfRole = (role: string, workspaceId: string): string =>
  isPlaneRole(role) ? PLANE_LEVEL : workspaceId;

export const personKey = (line: string): PersonKey => ({
  fingerprint: parsePublicKey(line).fingerprint,
  public_key: line,
});

/** A key is never reused for another person, so an old signature always names the right one. */
export async function requireUnusedKey(reader: Reader, { fingerprint }: PersonKey): Promise<void> {
  const used = await reader.db
    .selectFrom("keys")
    .select("revoked_at")
    .where("fingerprint", "=", fingerprint)
    .executeTakeFirst();
  if (!used) return;
  const fate = used.revoked_at === null ? "already belongs to someone" : "was revoked";
  throw new Refusal(
    "already_exists",
    `That key ${fate}. Its holder can make a new one with \`outturn keys create\`.`,
  );
}

export async function insertPerson(tx: Tx, name: string): Promise<string> {
  const id = uuid();
  await tx.db.insertInto("people").values({ id, name, created_at: tx.now, removed_at: null }).execute();
  return id;
}

export async function insertKey(
  tx: Tx,
  personId: string,
  line: string,
  vouchedBy: string | null = null,
): Promise<void> {
  await tx.db
    .insertInto("keys")
    .values({
      ...personKey(line),
      person_id: personId,
      vouched_by: vouchedBy,
      created_at: tx.now,
      revoked_at: null,
    })
    .execute();
}

export async function giveRoles(
  tx: Tx,
  personId: string,
  workspaceId: string,
  roles: string[],
): Promise<void> {
  for (const role of roles) {
    await tx.db
      .insertInto("role_holders")
      .values({ person_id: personId, level: levelOfRole(role, workspaceId), role })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

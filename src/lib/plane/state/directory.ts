import { BUILT_IN_ROLES } from "../../protocol/model/authorities.ts";
import type { Reader } from "../../store/transaction.ts";
import { type AssignedRole, PersonRoles, PLANE_LEVEL } from "./person-roles.ts";

export interface Workspace {
  id: string;
  name: string;
}

export interface PersonKey {
  fingerprint: string;
  public_key: string;
}

/** Someone who has not been removed, with the keys and roles that they hold now. */
export interface Person {
  id: string;
  name: string;
  keys: PersonKey[];
  access: PersonRoles;
}

export const allWorkspaces = (reader: Reader): Promise<Workspace[]> =>
  reader.cached("workspaces", () =>
    reader.db
      .selectFrom("workspaces")
      .select(["id", "name"])
      .where("removed_at", "is", null)
      .orderBy("id")
      .execute(),
  );

export const findWorkspace = (reader: Reader, nameOrId: string): Promise<Workspace | undefined> =>
  reader.cached(["workspace", nameOrId], async () => {
    const wanted = nameOrId.toLowerCase();
    const all = await allWorkspaces(reader);
    return all.find(({ id }) => id === wanted) ?? all.find(({ name }) => name === wanted);
  });

export const findPerson = (reader: Reader, id: string): Promise<Person | undefined> =>
  reader.cached(["person", id], async () => (await loadPeople(reader, [id]))[0]);

export async function findPersonNamed(reader: Reader, name: string): Promise<Person | undefined> {
  const row = await reader.db
    .selectFrom("people")
    .select("id")
    .where("name", "=", name.toLowerCase())
    .where("removed_at", "is", null)
    .executeTakeFirst();
  return row && findPerson(reader, row.id);
}

/** The name stays after a person is removed, for showing what they did. */
export const personName = (reader: Reader, id: string): Promise<string> =>
  reader.cached(["name", id], async () => {
    const row = await reader.db
      .selectFrom("people")
      .select("name")
      .where("id", "=", id)
      .executeTakeFirstOrThrow();
    return row.name;
  });

export const allPeople = (reader: Reader): Promise<Person[]> =>
  reader.cached("people", () => loadPeople(reader));

export const canLift = (person: Person): boolean =>
  person.keys.length > 0 && person.access.holds("freezes:lift", PLANE_LEVEL);

export const currentLifters = (reader: Reader): Promise<Person[]> =>
  reader.cached("lifters", async () => {
    const holders = await reader.db
      .selectFrom("role_holders")
      .select("person_id")
      .where("role", "=", "lifter")
      .execute();
    const ids = holders.map((holder) => holder.person_id);
    return ids.length === 0 ? [] : (await loadPeople(reader, ids)).filter(canLift);
  });

async function loadPeople({ db }: Reader, ids?: string[]): Promise<Person[]> {
  const some = ids !== undefined;
  const people = await db
    .selectFrom("people")
    .select(["id", "name"])
    .where("removed_at", "is", null)
    .$if(some, (query) => query.where("id", "in", ids ?? []))
    .orderBy("id")
    .execute();
  const keys = await db
    .selectFrom("keys")
    .select(["person_id", "fingerprint", "public_key"])
    .where("revoked_at", "is", null)
    .$if(some, (query) => query.where("person_id", "in", ids ?? []))
    .orderBy("created_at")
    .execute();
  const roles = await db
    .selectFrom("role_holders")
    .leftJoin("roles", (join) =>
      join.onRef("roles.workspace_id", "=", "level").onRef("roles.name", "=", "role"),
    )
    .select(["person_id", "level", "role", "authorities", "deny"])
    .$if(some, (query) => query.where("person_id", "in", ids ?? []))
    .execute();

  const held = new Map(
    people.map(({ id }) => [id, { keys: [] as PersonKey[], roles: [] as AssignedRole[] }]),
  );
  for (const { person_id, ...key } of keys) held.get(person_id)?.keys.push(key);
  for (const { person_id, level, role, authorities, deny } of roles) {
    held.get(person_id)?.roles.push({
      level,
      name: role,
      authorities: BUILT_IN_ROLES.get(role) ?? JSON.parse(authorities ?? "[]"),
      deny: JSON.parse(deny ?? "[]"),
    });
  }
  return people.map(({ id, name }) => ({
    id,
    name,
    keys: held.get(id)?.keys ?? [],
    access: new PersonRoles(held.get(id)?.roles ?? []),
  }));
}

import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { roleRemove, roleSet } from "../../../protocol/kinds/people.ts";
import { BUILT_IN_ROLES, isPlaneAuthority } from "../../../protocol/model/authorities.ts";
import type { Reader } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import { implementKind } from "../../signing/kind.ts";
import { allPeople, type Person, type Workspace } from "../../state/directory.ts";
import { type AssignedRole, PersonRoles } from "../../state/person-roles.ts";
import { levelOfRole } from "./people.ts";
import { applyPeopleChange, deriveWithSigners, type PersonEdit } from "./required-signers.ts";

export interface Role {
  name: string;
  built_in: boolean;
  authorities: string[];
  deny: string[];
}

export async function rolesOf(reader: Reader, workspace: Workspace): Promise<Role[]> {
  const custom = await reader.db
    .selectFrom("roles")
    .selectAll()
    .where("workspace_id", "=", workspace.id)
    .execute();
  return [
    ...[...BUILT_IN_ROLES].map(([name, held]) => ({
      name,
      built_in: true,
      authorities: [...held],
      deny: [],
    })),
    ...custom.map(({ name, authorities, deny }) => ({
      name,
      built_in: false,
      authorities: JSON.parse(authorities),
      deny: JSON.parse(deny),
    })),
  ];
}

export async function roleNamed(reader: Reader, workspace: Workspace, name: string): Promise<Role> {
  const role = (await rolesOf(reader, workspace)).find((each) => each.name === name.toLowerCase());
  if (!role) throw notFound("role", name, workspace, "roles");
  return role;
}

/** A person with these roles given, and those named in `taken` or given again taken away first. */
export function withRoles(person: Person, workspace: Workspace, given: Role[], taken: string[] = []): Person {
  const replaced = [...taken, ...given.map(({ name }) => name)];
  const kept = person.access.roles.filter(
    ({ name, level }) => !(replaced.includes(name) && level === levelOfRole(name, workspace.id)),
  );
  const added = given.map((role): AssignedRole => ({ ...role, level: levelOfRole(role.name, workspace.id) }));
  return { ...person, access: new PersonRoles([...kept, ...added]) };
}

export const holdersOfRole = async (reader: Reader, workspace: Workspace, name: string): Promise<Person[]> =>
  (await allPeople(reader)).filter(({ access }) => access.roleNamesAt(workspace.id).includes(name));

function refuseBuiltIn(name: string): void {
  if (!BUILT_IN_ROLES.has(name)) return;
  throw new Refusal(
    "invalid_input",
    `${name} is a built-in role and cannot be changed. Choose another name.`,
  );
}

const set = implementKind(roleSet, {
  authority: "people:write",
  async derive(tx, request, { workspace }) {
    refuseBuiltIn(request.name);
    const planeWide = request.authorities.find(isPlaneAuthority);
    if (planeWide)
      throw new Refusal("invalid_input", `Only the roles owner and lifter can give ${planeWide}.`);
    const role = { ...request, built_in: false };
    const present = (await rolesOf(tx, workspace)).find(({ name }) => name === request.name);
    if (present && sameJson(present, role)) return { unchanged: role };
    const holders = await holdersOfRole(tx, workspace, request.name);
    const edits = holders.map((person): PersonEdit => [person, withRoles(person, workspace, [role])]);
    const replaces = present ? { authorities: present.authorities, deny: present.deny } : null;
    return { replaces, ...(await deriveWithSigners(tx, workspace.id, edits)) };
  },
  apply: (tx, request, { workspace }) =>
    applyPeopleChange(tx, async () => {
      const grants = { authorities: JSON.stringify(request.authorities), deny: JSON.stringify(request.deny) };
      await tx.db
        .insertInto("roles")
        .values({ workspace_id: workspace.id, name: request.name, ...grants })
        .onConflict((conflict) => conflict.columns(["workspace_id", "name"]).doUpdateSet(grants))
        .execute();
      return { ...request, built_in: false };
    }),
});

const remove = implementKind(roleRemove, {
  authority: "people:write",
  async derive(tx, { name }, { workspace }) {
    refuseBuiltIn(name);
    const { authorities, deny } = await roleNamed(tx, workspace, name);
    const holders = await holdersOfRole(tx, workspace, name);
    const edits = holders.map((person): PersonEdit => [person, withRoles(person, workspace, [], [name])]);
    const replaces = { authorities, deny, held_by: holders.map((person) => person.name) };
    return { replaces, ...(await deriveWithSigners(tx, workspace.id, edits)) };
  },
  apply: (tx, { name }, { workspace }) =>
    applyPeopleChange(tx, async () => {
      await tx.db
        .deleteFrom("role_holders")
        .where("level", "=", workspace.id)
        .where("role", "=", name)
        .execute();
      await tx.db
        .deleteFrom("roles")
        .where("workspace_id", "=", workspace.id)
        .where("name", "=", name)
        .execute();
      return { name };
    }),
});

export const roleKinds = [set, remove];

import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { personAdd, personRemove, personRoles } from "../../../protocol/kinds/people.ts";
import { notes } from "../../../protocol/model/safety.ts";
import type { Reader } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import { storedToken } from "../../auth/token-rows.ts";
import { implementKind } from "../../signing/kind.ts";
import { findPersonNamed, type Workspace } from "../../state/directory.ts";
import {
  giveRoles,
  insertKey,
  insertPerson,
  levelOfRole,
  memberNamed,
  personKey,
  requireUnusedKey,
  viewPerson,
} from "./people.ts";
import { applyPeopleChange, deriveWithSigners, nonMember } from "./required-signers.ts";
import { roleNamed, withRoles } from "./roles.ts";

const rolesNamed = (reader: Reader, workspace: Workspace, names: string[]) =>
  Promise.all(names.map((name) => roleNamed(reader, workspace, name)));

const add = implementKind(personAdd, {
  authority: "people:write",
  async derive(tx, request, { workspace }) {
    const key = personKey(request.key);
    const known = await findPersonNamed(tx, request.name);
    if (known && !known.keys.some(({ fingerprint }) => fingerprint === key.fingerprint)) {
      throw new Refusal(
        "already_exists",
        `${request.name} is already on this plane with another key. Use \`outturn people keys add\` or \`people roles\`.`,
      );
    }
    if (!known) await requireUnusedKey(tx, key);
    const before = known ?? nonMember({ id: "", name: request.name });
    const roles = await rolesNamed(tx, workspace, request.roles);
    const after = withRoles({ ...before, keys: known?.keys ?? [key] }, workspace, roles);
    if (known && sameJson(viewPerson(known, workspace), viewPerson(after, workspace))) {
      return { unchanged: viewPerson(known, workspace) };
    }
    const { safety, signers } = await deriveWithSigners(tx, workspace.id, [[before, after]]);
    if (known)
      safety.push(notes(`${known.name} is already on the plane with this key, and only gains the roles`));
    return { becomes: { fingerprint: key.fingerprint }, safety, signers };
  },
  apply: (tx, { name, key, roles }, { workspace }) =>
    applyPeopleChange(tx, async () => {
      const known = await findPersonNamed(tx, name);
      const id = known?.id ?? (await insertPerson(tx, name));
      if (!known) await insertKey(tx, id, key);
      await giveRoles(tx, id, workspace.id, roles);
      return viewPerson(await memberNamed(tx, workspace, name), workspace);
    }),
});

const changeRoles = implementKind(personRoles, {
  authority: "people:write",
  async derive(tx, request, { workspace }) {
    const both = request.add.find((role) => request.remove.includes(role));
    if (both) throw new Refusal("invalid_input", `The role ${both} cannot be both added and removed.`);
    // Giving a role is how someone from another workspace joins this one.
    const before =
      request.add.length > 0
        ? await findPersonNamed(tx, request.name)
        : await memberNamed(tx, workspace, request.name);
    if (!before) throw notFound("person", request.name, workspace, "people");
    await rolesNamed(tx, workspace, request.remove);
    const after = withRoles(before, workspace, await rolesNamed(tx, workspace, request.add), request.remove);
    const [had, has] = [before.access.roleNamesAt(workspace.id), after.access.roleNamesAt(workspace.id)];
    if (sameJson(had, has)) return { unchanged: viewPerson(before, workspace) };
    return {
      replaces: { id: before.id, roles: had },
      becomes: { roles: has },
      ...(await deriveWithSigners(tx, workspace.id, [[before, after]])),
    };
  },
  apply: (tx, request, { workspace, effect }) =>
    applyPeopleChange(tx, async () => {
      const person = await findPersonNamed(tx, request.name);
      await giveRoles(tx, effect.replaces.id, workspace.id, request.add);
      for (const role of request.remove) {
        const held = { person_id: effect.replaces.id, level: levelOfRole(role, workspace.id), role };
        await tx.db
          .deleteFrom("role_holders")
          .where(({ and }) => and(held))
          .execute();
      }
      return {
        id: effect.replaces.id,
        name: request.name,
        roles: effect.becomes.roles,
        keys: person?.keys ?? [],
      };
    }),
});

const remove = implementKind(personRemove, {
  authority: "people:write",
  async derive(tx, { name }, { workspace }) {
    const person = await memberNamed(tx, workspace, name);
    const { safety, signers } = await deriveWithSigners(tx, workspace.id, [[person, nonMember(person)]]);
    const made = await tx.db
      .selectFrom("tokens")
      .selectAll()
      .where("person_id", "=", person.id)
      .where("type", "=", "agent")
      .execute();
    const triggers = made.map(storedToken).filter((key) => key.terms.trigger && key.revoked_at === null);
    safety.push(notes(`their logins, their service tokens and the agents that run for them stop working`));
    if (triggers.length > 0) {
      safety.push(
        notes(`${plural(triggers.length, "trigger key")} that they made will go on working until revoked`),
      );
    }
    const { id, roles, keys } = viewPerson(person, workspace);
    return { replaces: { id, roles, keys: keys.map((key) => key.fingerprint) }, safety, signers };
  },
  async apply(tx, { name }, { effect }) {
    const { id } = effect.replaces;
    await tx.db.updateTable("people").set({ removed_at: tx.now }).where("id", "=", id).execute();
    await tx.db
      .updateTable("keys")
      .set({ revoked_at: tx.now })
      .where("person_id", "=", id)
      .where("revoked_at", "is", null)
      .execute();
    await tx.db.deleteFrom("role_holders").where("person_id", "=", id).execute();
    return { id, name };
  },
});

export const membershipKinds = [add, changeRoles, remove];

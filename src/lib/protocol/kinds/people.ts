import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { fingerprint, id, name, publicKey, scope, setOf } from "../model/fields.ts";

const names = z.array(name);

export const personView = z.object({
  id,
  name,
  roles: names,
  keys: z.array(z.object({ fingerprint, public_key: z.string() })),
});

export const personAdd = defineKind({
  kind: "person.add",
  request: z.strictObject({ name, key: publicKey, roles: setOf(name).min(1) }),
  becomes: z.strictObject({ fingerprint }),
  result: personView,
  title: ({ change }) => `add ${change.name}`,
});

export const personRoles = defineKind({
  kind: "person.roles",
  request: z.strictObject({ name, add: setOf(name).default([]), remove: setOf(name).default([]) }),
  replaces: z.strictObject({ id, roles: names }),
  becomes: z.strictObject({ roles: names }),
  result: personView,
  title: ({ change }) => `change the roles of ${change.name}`,
});

export const personRemove = defineKind({
  kind: "person.remove",
  request: z.strictObject({ name }),
  replaces: z.strictObject({ id, roles: names, keys: z.array(fingerprint) }),
  result: z.object({ id, name }),
  title: ({ change }) => `remove ${change.name} from the plane`,
});

export const keyAdd = defineKind({
  kind: "key.add",
  request: z.strictObject({ name, key: publicKey }),
  replaces: z.strictObject({ id, keys: z.array(fingerprint) }),
  becomes: z.strictObject({ fingerprint }),
  result: personView,
  title: ({ change }) => `add a key for ${change.name}`,
});

export const keyRevoke = defineKind({
  kind: "key.revoke",
  request: z.strictObject({ name, fingerprint }),
  replaces: z.strictObject({ id, keys: z.array(fingerprint) }),
  result: personView,
  title: ({ change }) => `revoke a key of ${change.name}`,
});

const roleGrants = z.strictObject({ authorities: z.array(scope), deny: z.array(scope) });

export const roleView = z.object({ name, built_in: z.boolean(), ...roleGrants.shape });

export const roleSet = defineKind({
  kind: "role.set",
  request: z.strictObject({ name, authorities: setOf(scope).default([]), deny: setOf(scope).default([]) }),
  replaces: roleGrants.nullable(),
  result: roleView,
  title: ({ change, replaces }) => `${replaces ? "change" : "create"} role ${change.name}`,
});

export const roleRemove = defineKind({
  kind: "role.remove",
  request: z.strictObject({ name }),
  replaces: z.strictObject({ ...roleGrants.shape, held_by: names }),
  result: z.object({ name }),
  title: ({ change }) => `remove role ${change.name}`,
});

export const peopleKinds = [personAdd, personRoles, personRemove, keyAdd, keyRevoke, roleSet, roleRemove];

/** A login signed on one machine for another. It is never stored: the plane's bundle is its only copy. */
export const offlineLogin = defineKind({
  kind: "login.offline",
  decision: "login",
  request: z.strictObject({ person: name, one_time_key: fingerprint }),
  result: z.object({}),
  title: ({ change }) => `log in as ${change.person} on another machine`,
});

export const offlineKinds = [offlineLogin];

export const recoveryReplace = defineKind({
  kind: "recovery.replace",
  request: z.strictObject({ recovery_key: publicKey }),
  replaces: z.strictObject({ fingerprint }),
  becomes: z.strictObject({ fingerprint }),
  result: z.object({ fingerprint }),
  title: () => "replace the recovery code",
});

export const recoveryKinds = [recoveryReplace];

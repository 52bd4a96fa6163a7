import { plural } from "../../../base/text.ts";
import { isoOrNull } from "../../../base/time.ts";
import { peopleApi } from "../../../protocol/api/people.ts";
import { pageOfList } from "../../../store/lookup.ts";
import { requireAuthority } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { allPeople } from "../../state/directory.ts";
import { keyKinds } from "./keys.ts";
import { loginRoutes } from "./login.ts";
import { membershipKinds } from "./membership.ts";
import { memberNamed, viewPerson } from "./people.ts";
import { holdersOfRole, roleKinds, roleNamed, rolesOf } from "./roles.ts";

const { reads } = routesOf(peopleApi);

const byName = ({ name }: { name: string }) => name;

export const people: Feature = {
  kinds: [...membershipKinds, ...keyKinds, ...roleKinds],

  routes: [
    ...loginRoutes,

    reads("GET /v1/people", workspaceReaders, async (reader, { caller: { workspace }, query }) => {
      const members = (await allPeople(reader)).filter(({ access }) => access.isMemberOf(workspace.id));
      return pageOfList(
        members.map((person) => viewPerson(person, workspace)),
        byName,
        query,
      );
    }),

    reads("GET /v1/people/{name}", apiCallers(), async (reader, { caller, params }) => {
      const { workspace } = caller;
      const isSelf = caller.use === "login" && params.name.toLowerCase() === caller.person.name;
      if (!isSelf) requireAuthority(caller, "workspace:read");
      const person = await memberNamed(reader, workspace, params.name);
      const { seen } = await reader.db
        .selectFrom("tokens")
        .select(({ fn }) => fn.max<number | null>("last_used_at").as("seen"))
        .where("person_id", "=", person.id)
        .where("type", "=", "login")
        .executeTakeFirstOrThrow();
      const authorities = person.access.heldAt(workspace.id);
      return { ...viewPerson(person, workspace), authorities, last_seen_at: isoOrNull(seen) };
    }),

    reads("GET /v1/roles", workspaceReaders, async (reader, { caller, query }) =>
      pageOfList(await rolesOf(reader, caller.workspace), byName, query),
    ),

    reads("GET /v1/roles/{name}", workspaceReaders, async (reader, { caller: { workspace }, params }) => {
      const role = await roleNamed(reader, workspace, params.name);
      return { ...role, held_by: (await holdersOfRole(reader, workspace, role.name)).map(byName) };
    }),

    // One query, so that the keys are exactly those of that point in the audit log.
    reads("GET /v1/keys", apiCallers("audit:read"), async (reader) => {
      const rows = await reader.db
        .selectFrom(["head", "keys"])
        .innerJoin("people", "people.id", "keys.person_id")
        .select(["head.seq", "people.name as person", "keys.fingerprint"])
        .where("keys.revoked_at", "is", null)
        .execute();
      return {
        seq: rows[0]?.seq ?? 0,
        keys: rows.map(({ person, fingerprint }) => ({ person, fingerprint })),
      };
    }),
  ],

  async describeRemaining(tx, workspaceId) {
    const holders = await tx.db
      .selectFrom("role_holders")
      .select("person_id")
      .distinct()
      .where("level", "=", workspaceId)
      .execute();
    return holders.length > 0 ? `${plural(holders.length, "person", "people")} with a role` : undefined;
  },
};

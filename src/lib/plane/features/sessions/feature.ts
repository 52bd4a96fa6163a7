import { sessionsApi } from "../../../protocol/api/sessions.ts";
import { ownedBy } from "../../../store/lookup.ts";
import { requireAuthority } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { coveredBy } from "../../state/frozen.ts";
import { endSession, listSessions, sessionFor, viewSession } from "./sessions.ts";

const { reads, writes } = routesOf(sessionsApi);

export const sessions: Feature = {
  routes: [
    reads("GET /v1/sessions", workspaceReaders, (reader, { caller, query }) =>
      listSessions(reader, caller, query),
    ),

    reads("GET /v1/sessions/{id}", workspaceReaders, async (reader, { caller, params }) =>
      viewSession(reader, await sessionFor(reader, caller, params.id)),
    ),

    writes("POST /v1/sessions/{id}/end", apiCallers(), async (tx, { caller, params }) => {
      const session = await sessionFor(tx, caller, params.id);
      const own = caller.use === "login" && session.person_id === caller.person.id;
      if (!own) requireAuthority(caller, "access:revoke");
      return endSession(tx, session, caller.actor);
    }),
  ],

  async onFreeze(tx, freeze) {
    await tx.db
      .updateTable("sessions")
      .set({ ended_at: tx.now })
      .where("ended_at", "is", null)
      .where("leased_until", ">", tx.now)
      .where(ownedBy(coveredBy(freeze)))
      .execute();
  },
};

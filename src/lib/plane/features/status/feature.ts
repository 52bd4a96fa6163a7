import { Refusal } from "../../../base/errors.ts";
import { DAY, iso } from "../../../base/time.ts";
import { openApiDocument } from "../../../protocol/api/openapi.ts";
import { statusApi } from "../../../protocol/api/status.ts";
import { unindexed } from "../../../store/lookup.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, holds, workspacesOf } from "../../auth/caller.ts";
import type { Feature, Plane } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { anyone, routesOf } from "../../routing/route.ts";
import { countedSigners, signerRefusal } from "../../signing/signers.ts";
import { inState, subjectsVisibleTo, summarizeSubject } from "../../signing/subject-views.ts";
import { activeFreezes } from "../../state/frozen.ts";
import { signCheckpoint } from "../audit/entries.ts";
import { viewFreeze } from "../freezes/freezes.ts";

const MAX_SHOWN = 100;
const EXPIRY_WARNING_MS = 14 * DAY;

const { reads, writes } = routesOf(statusApi);

/** What this person could sign and has not, in each of their workspaces. */
async function waitingFor(plane: Plane, reader: Reader, caller: Caller) {
  const waiting = new Map();
  for (const workspace of caller.use === "login" ? await workspacesOf(reader, caller) : []) {
    const visible = subjectsVisibleTo(reader, { ...caller, workspace }, [
      "confirm",
      "approve",
      "lift",
      "consent",
    ]);
    for (const subject of await inState(visible, "pending", reader.now)
      .orderBy(unindexed("id"))
      .limit(MAX_SHOWN)
      .execute()) {
      if (await signerRefusal(plane, reader, subject, caller.person)) continue;
      if ((await countedSigners(plane, reader, subject)).some(({ person }) => person.id === caller.person.id))
        continue;
      waiting.set(subject.id, { ...(await summarizeSubject(reader, subject)), decision: subject.decision });
    }
  }
  return [...waiting.values()];
}

/** The tokens and keys that this person signed for and that are about to run out. */
async function expiringFor(reader: Reader, caller: Caller) {
  const rows = await reader.db
    .selectFrom("tokens")
    .select(["type", "name", "expires_at"])
    .where("person_id", "=", caller.person.id)
    .$if(caller.use === "service", (query) => query.where("id", "=", caller.token.id))
    .where("revoked_at", "is", null)
    .where("expires_at", ">", reader.now)
    .where("expires_at", "<", reader.now + EXPIRY_WARNING_MS)
    .orderBy("expires_at")
    .limit(MAX_SHOWN)
    .execute();
  return rows.map(({ type, name, expires_at }) => ({
    what: type === "agent" ? ("agent key" as const) : ("service token" as const),
    name: name ?? "",
    expires_at: iso(expires_at ?? 0),
  }));
}

const documents = new WeakMap<Plane, object>();

function requireConnections({ ports }: Plane): void {
  for (const [role, { isUsedUp, max }] of Object.entries(ports)) {
    if (!isUsedUp) continue;
    throw new Refusal(
      "unavailable",
      `All ${max} connections to the ${role} port are in use. Raise the limit on open files, or add an instance.`,
    );
  }
}

export const healthRoutes = [
  reads("GET /healthz", anyone, async () => ({ ok: true as const })),
  writes(
    "GET /readyz",
    anyone,
    async () => ({ ok: true as const }),
    async (plane, reply) => {
      await plane.damage.requireNoneKnown();
      requireConnections(plane);
      return reply;
    },
  ),
];

export const status: Feature = {
  routes: [
    ...healthRoutes,

    reads("GET /v1/openapi.json", anyone, async (_reader, { plane }) => {
      const document =
        documents.get(plane) ??
        openApiDocument(
          "Outturn",
          plane.features.flatMap(({ routes }) => routes),
        );
      documents.set(plane, document);
      return document;
    }),

    reads("GET /v1/status", apiCallers(), async (reader, { plane, caller }) => {
      const { person, workspace } = caller;
      const own = await workspacesOf(reader, caller);
      const freezes = [];
      for (const freeze of (await activeFreezes(reader)).values()) {
        const level = freeze.workspace_id ?? workspace.id;
        if (!own.some(({ id }) => id === level)) continue;
        // Whoever may not read why must still never be told that nothing is frozen.
        const view = await viewFreeze(plane, reader, freeze, workspace.id);
        freezes.push(holds(caller, "workspace:read", level) ? view : { ...view, reasons: [] });
      }
      return {
        person: person.name,
        token: caller.actor.token ?? null,
        workspace: workspace.name,
        roles: person.access.roleNamesAt(workspace.id),
        plane_fingerprint: plane.identity.fingerprint,
        gateway_url: plane.gatewayUrl,
        freezes,
        waiting: await waitingFor(plane, reader, caller),
        expiring: await expiringFor(reader, caller),
        checkpoint: (await signCheckpoint(plane, reader)).checkpoint,
      };
    }),
  ],
};

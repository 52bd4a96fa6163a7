import { plural } from "../../../base/text.ts";
import { CREDENTIAL_LABEL, SEAL_SUITE } from "../../../crypto/seal.ts";
import { credentialsApi } from "../../../protocol/api/credentials.ts";
import { page } from "../../../store/lookup.ts";
import { holds, requireAuthority } from "../../auth/caller.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { currentSealKey } from "../../state/seal-keys.ts";
import { bind } from "./bind.ts";
import { credentialNamed, credentialsNamed, credentialsOf, viewCredential } from "./credentials.ts";
import { importCredentials } from "./import.ts";
import { forgetProposedSeals } from "./proposed-seals.ts";
import { rotate } from "./rotate.ts";
import { rotateSealKey } from "./seal-key.ts";
import { storeCredential } from "./upload.ts";

const { reads, writes } = routesOf(credentialsApi);

export const credentials: Feature = {
  kinds: [bind, rotate, rotateSealKey],

  routes: [
    reads("GET /v1/credentials/seal-key", apiCallers(), async (reader) => ({
      ...(await currentSealKey(reader)),
      suite: SEAL_SUITE,
      info: CREDENTIAL_LABEL,
    })),

    writes("POST /v1/credentials", apiCallers(), (tx, { caller, body }) => storeCredential(tx, caller, body)),

    reads("POST /v1/credentials/lookup", apiCallers(), async (reader, { caller, body }) => {
      if (!holds(caller, "credentials:rotate") && !holds(caller, "proposals:create"))
        requireAuthority(caller, "credentials:seal");
      const rows = await credentialsNamed(reader, caller.workspace.id, body.names);
      return {
        items: rows.map((row) => ({
          ...viewCredential(row),
          binding: row.binding,
          form: JSON.parse(row.form ?? "null"),
        })),
        signs: caller.use === "login",
      };
    }),

    writes("POST /v1/credentials/import", apiCallers(), async (tx, { caller, body }) => ({
      items: await importCredentials(tx, caller, body.credentials),
    })),

    reads("GET /v1/credentials", workspaceReaders, (reader, { caller, query }) =>
      page(credentialsOf(reader, caller.workspace.id), ["id", "desc"], query, (row) => viewCredential(row)),
    ),

    reads("GET /v1/credentials/{name}", workspaceReaders, async (reader, { caller, params }) =>
      viewCredential(await credentialNamed(reader, caller.workspace, params.name)),
    ),

    writes(
      "POST /v1/credentials/{name}/revoke",
      apiCallers("access:revoke"),
      async (tx, { caller, params }) => {
        const row = await credentialNamed(tx, caller.workspace, params.name);
        if (row.revoked_at !== null) return viewCredential(row);
        const tombstone = { sealed: null, revoked_at: tx.now };
        await tx.db.updateTable("credentials").set(tombstone).where("id", "=", row.id).execute();
        await forgetProposedSeals(tx, row);
        const summary = `revoke credential ${row.name}`;
        tx.record("credential.revoke", {
          visible_to: row.workspace_id,
          ...caller.actor,
          credential: row.id,
          summary,
        });
        return viewCredential({ ...row, ...tombstone });
      },
    ),
  ],

  async describeRemaining(tx, workspaceId) {
    const live = await credentialsOf(tx, workspaceId).where("revoked_at", "is", null).execute();
    return live.length > 0 ? plural(live.length, "credential") : undefined;
  },
};

import { plural } from "../../../base/text.ts";
import { tokensApi } from "../../../protocol/api/tokens.ts";
import { page } from "../../../store/lookup.ts";
import { requireAuthority } from "../../auth/caller.ts";
import { revokingTokens, storedToken } from "../../auth/token-rows.ts";
import type { Feature } from "../../plane.ts";
import { apiCallers, workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { create, serviceTokenNamed, serviceTokensOf, viewServiceToken } from "./service-tokens.ts";

const { reads, writes } = routesOf(tokensApi);

export const tokens: Feature = {
  kinds: [create],

  routes: [
    reads("GET /v1/tokens", workspaceReaders, (reader, { caller, query }) =>
      page(serviceTokensOf(reader, caller.workspace.id), ["id", "desc"], query, (row) =>
        viewServiceToken(reader, storedToken(row)),
      ),
    ),

    reads("GET /v1/tokens/{name}", workspaceReaders, async (reader, { caller, params }) =>
      viewServiceToken(reader, await serviceTokenNamed(reader, caller.workspace, params.name)),
    ),

    writes("POST /v1/tokens/{name}/revoke", apiCallers(), async (tx, { caller, params }) => {
      const token = await serviceTokenNamed(tx, caller.workspace, params.name);
      const own =
        caller.use === "login" ? token.person_id === caller.person.id : token.id === caller.token.id;
      if (!own) requireAuthority(caller, "access:revoke");
      if (token.revoked_at === null) {
        await revokingTokens(tx).where("id", "=", token.id).execute();
        const summary = `revoke service token ${token.name}`;
        tx.record("token.revoke", {
          visible_to: caller.workspace.id,
          ...caller.actor,
          subject: token.id,
          summary,
        });
      }
      return viewServiceToken(tx, { ...token, revoked_at: token.revoked_at ?? tx.now });
    }),
  ],

  async describeRemaining(tx, workspaceId) {
    const live = await serviceTokensOf(tx, workspaceId).where("revoked_at", "is", null).execute();
    return live.length > 0 ? plural(live.length, "service token") : undefined;
  },
};

import { Refusal } from "../../../base/errors.ts";
import { DEFAULT_PORTS } from "../../../protocol/model/host-and-port.ts";
import { CHAT_PATH } from "../../../protocol/model/names.ts";
import type { ModelRow } from "../../../store/tables/admin-agent.ts";
import type { Reader } from "../../../store/transaction.ts";
import { credentialById, requireUnrevoked } from "../credentials/credentials.ts";
import type { EgressRoute } from "../egress/route.ts";

export interface ModelRoute extends EgressRoute {
  row: ModelRow;
  /** Where that server takes a chat. */
  path: string;
}

export const findModel = (reader: Reader, workspaceId: string): Promise<ModelRow | undefined> =>
  reader.cached(`model ${workspaceId}`, () =>
    reader.db.selectFrom("models").selectAll().where("workspace_id", "=", workspaceId).executeTakeFirst(),
  );

/** The route to the workspace's model. It refuses if the model's credential is revoked. */
export async function modelRouteFor(reader: Reader, workspaceId: string): Promise<ModelRoute> {
  const row = await findModel(reader, workspaceId);
  if (!row) {
    throw new Refusal(
      "egress_denied",
      "This workspace has no model. An owner can set one with `outturn model set URL --model NAME`.",
    );
  }
  const { hostname, port, protocol, pathname } = new URL(row.url);
  const tls = protocol === "https:";
  const key = row.credential_id === null ? undefined : await credentialById(reader, row.credential_id);
  return {
    row,
    path: `${pathname.replace(/\/$/, "")}/${CHAT_PATH}`,
    workspaceId,
    destination: {
      host: hostname,
      port: Number(port) || DEFAULT_PORTS[tls ? "https" : "http"],
      tls,
      internal: row.reach === "internal",
    },
    credentials: key ? [requireUnrevoked(key)] : [],
    oauthScope: null,
  };
}

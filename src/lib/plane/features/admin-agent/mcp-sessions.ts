import { Refusal } from "../../../base/errors.ts";
import type { SessionRow } from "../../../store/tables/agents.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { setting } from "../../state/settings.ts";

async function requireMcpEnabled(reader: Reader, workspaceId: string): Promise<void> {
  if ((await setting(reader, "mcp_manage", workspaceId)) === "on") return;
  throw new Refusal(
    "forbidden",
    "`mcp manage` is off in this workspace, because an MCP client may have a way out for what it reads. " +
      "An admin can turn it on with `outturn settings set mcp_manage on`.",
  );
}

export async function markForMcp(tx: Tx, session: SessionRow): Promise<void> {
  await requireMcpEnabled(tx, session.workspace_id);
  await tx.db.insertInto("mcp_sessions").values({ session_id: session.id }).execute();
}

/** Turning the setting off also stops the clients that are already connected. */
export async function requireMcpStillOn(reader: Reader, session: SessionRow): Promise<void> {
  const marked = await reader.db
    .selectFrom("mcp_sessions")
    .select("session_id")
    .where("session_id", "=", session.id)
    .executeTakeFirst();
  if (marked) await requireMcpEnabled(reader, session.workspace_id);
}

import { v7 as uuid } from "uuid";
import type { Approval } from "../../../protocol/api/approvals.ts";
import type { Tx } from "../../../store/transaction.ts";
import type { Write } from "../../gates/write.ts";
import { lifetime } from "../../state/settings.ts";
import { fingerprintOf, type Requester } from "./requests.ts";

/** The proxy has a session of its own, and knows no folder. */
function handoverKey(tx: Tx, requester: Requester, write: Write): Promise<string> {
  const { call } = write;
  const to = "tool" in call.to ? { tool: call.to.tool } : call.to;
  return fingerprintOf(tx, requester, { ...write, call: { ...call, to } });
}

/** One call can pass the hook and then the MCP proxy. The hook uses the approval, and leaves this handover for the proxy. */
export async function leaveHandover(
  tx: Tx,
  requester: Requester,
  write: Write,
  yes: Approval,
): Promise<void> {
  await tx.db.deleteFrom("handovers").where("expires_at", "<=", tx.now).execute();
  await tx.db
    .insertInto("handovers")
    .values({
      id: uuid(),
      fingerprint: await handoverKey(tx, requester, write),
      session_id: requester.session.id,
      yes: JSON.stringify(yes),
      expires_at: tx.now + (await lifetime(tx, "approval_ttl", requester.workspace.id)),
    })
    .execute();
}

/** Spends what the hook left for this very call. A freeze ends the hook's turn, and this with it. */
export async function takeHandover(
  tx: Tx,
  requester: Requester,
  write: Write,
): Promise<Approval | undefined> {
  const left = await tx.db
    .selectFrom("handovers")
    .innerJoin("sessions", "sessions.id", "handovers.session_id")
    .select(["handovers.id", "yes"])
    .where("fingerprint", "=", await handoverKey(tx, requester, write))
    .where("expires_at", ">", tx.now)
    .where("ended_at", "is", null)
    .where("leased_until", ">", tx.now)
    .orderBy("handovers.id")
    .executeTakeFirst();
  if (!left) return undefined;
  await tx.db.deleteFrom("handovers").where("id", "=", left.id).execute();
  return JSON.parse(left.yes);
}

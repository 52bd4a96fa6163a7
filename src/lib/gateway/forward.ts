import type { ServerResponse } from "node:http";
import { Refusal, systemCodeOf } from "../base/errors.ts";
import { MINUTE } from "../base/time.ts";
import type { PendingRequest } from "../net/reply.ts";
import { requireStillAllowed } from "../plane/decision/still-allowed.ts";
import { hungUp } from "../plane/decision/waiting.ts";
import type { EgressRoute } from "../plane/features/egress/route.ts";
import { withOtherArrivals } from "../scheduling/pause.ts";
import type { Attachment } from "./attachments.ts";
import type { AuthorizedCall } from "./authorize.ts";
import { rewriteLinks } from "./links.ts";
import { Relay } from "./relay.ts";
import { ReplyHead } from "./reply-head.ts";
import { send } from "./send.ts";
import type { Gateway } from "./serve-call.ts";

/** Stores a credential's last use for `credentials list`, at most once a minute. The audit log has every use. */
function storeLastUse({ plane, logError }: Gateway, attachment: Attachment): Promise<unknown> | undefined {
  const now = Date.now();
  if (attachment.credentials.length === 0 || now - (attachment.lastUseStoredAt ?? 0) < MINUTE)
    return undefined;
  attachment.lastUseStoredAt = now;
  const ids = attachment.credentials.map(({ row }) => row.id);
  return plane.store
    .write((tx) =>
      tx.db.updateTable("credentials").set({ last_used_at: now }).where("id", "in", ids).execute(),
    )
    .catch(logError);
}

/** Sends an authorized call and relays its reply, until the agent hangs up or loses its access. */
export async function forward(
  gateway: Gateway,
  { claims, call, kind, allowed, attachment, entry }: AuthorizedCall,
  { destination }: EgressRoute,
  response: ServerResponse,
  base?: string,
): Promise<void> {
  const isNarrow = allowed.redact === "attached";
  const redactor = isNarrow ? attachment.redactor.attachedOnly() : attachment.redactor;
  const hasCredential = attachment.credentials.length > 0;
  const isSearched = hasCredential || !isNarrow;
  let pending: PendingRequest | undefined;
  let ended: Error | undefined;
  const end = (reason: Error) => {
    ended ??= reason;
    pending?.cancel(ended);
  };
  const requireOpen = () => {
    if (ended) throw ended;
  };
  const hangUp = () => end(hungUp());
  const unwatch = gateway.openCalls.add({
    sessionId: allowed.session?.id,
    check: (reader) => requireStillAllowed(reader, allowed, claims.use === "agent"),
    cut(reason) {
      end(reason);
      // The rest of a reply may be waiting here for a slow reader.
      if (response.headersSent) response.destroy();
    },
  });
  const listen = () => (response.destroyed ? hangUp() : response.on("close", hangUp));
  try {
    // A write's approval is used, so it goes on even if the agent hangs up, until its status is recorded.
    if (kind === "read") listen();
    const storingLastUse = storeLastUse(gateway, attachment);
    requireOpen();
    pending = send(
      gateway.outbound,
      destination,
      call,
      attachment,
      isSearched ? undefined : call.acceptEncoding,
    );
    const reply = await pending.started;
    await withOtherArrivals();
    if (storingLastUse) await storingLastUse;
    if (reply.status === 401) gateway.attachments.noteRejected(attachment);
    // An ordinary read has one entry, written before its status was known.
    if (kind === "write" || reply.status >= 400) {
      // The host has acted by now, so the agent gets the reply even if this entry cannot be stored.
      await gateway.plane.store
        .write(async (tx) => tx.record("call.answered", { ...entry, upstream_status: reply.status }))
        .catch(gateway.logError);
    }
    if (kind === "write") listen();
    requireOpen();
    const head = new ReplyHead(reply, redactor, (lines) =>
      gateway.cookies.forAgent(lines, destination.host, hasCredential),
    );
    if (base !== undefined) rewriteLinks(head.headers, destination, base);
    const options = {
      call,
      head,
      redactor,
      isNarrow,
      cutsRange: hasCredential,
      memory: gateway.replies,
      agentId: allowed.agent.id,
      requireOpen,
    };
    await new Relay(reply, response, options).run();
    // A range may end before the reply does.
    reply.discard();
  } catch (error) {
    const cause = error instanceof Refusal ? error : (ended ?? (error as Error));
    end(cause);
    const code = systemCodeOf(cause);
    if (code !== "cancelled" && code !== "ERR_STREAM_PREMATURE_CLOSE") throw cause;
  } finally {
    response.off("close", hangUp);
    unwatch();
  }
}

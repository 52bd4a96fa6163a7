import { IncomingMessage } from "node:http";
import { LIMITS, tooLarge } from "../base/limits.ts";
import type { Claims } from "../plane/auth/token-signer.ts";
import { preview } from "../plane/decision/decide.ts";
import { prepareTurn } from "../plane/decision/implicit-turn.ts";
import { requireStillAllowed } from "../plane/decision/still-allowed.ts";
import { type GatedWrite, type ParsedWrite, parseWrite } from "../plane/decision/write-gate.ts";
import type { EgressRoute } from "../plane/features/egress/route.ts";
import type { BodySource } from "../plane/gates/source.ts";
import type { AuditFields } from "../plane/routing/audit-fields.ts";
import { runTask } from "../plane/worker/run-task.ts";
import type { Reader } from "../store/transaction.ts";
import type { Attachment } from "./attachments.ts";
import type { GatewayCall } from "./call.ts";
import { bodyLimitOf, captureBody, SMALL_BODY_BYTES } from "./capture.ts";
import { type Chat, parseChat } from "./model-route.ts";
import { readBody } from "./request-bodies.ts";
import type { Gateway } from "./serve-call.ts";
import { type Spool, SpoolFile } from "./spool.ts";

/** The slow parts of a call. They are kept if it is decided again, as after waiting for an approval. */
export interface Prepared {
  write?: ParsedWrite;
  chat?: Chat;
  credential?: [EgressRoute, Attachment] | undefined;
  /** How long the egress rule says to hold a write for its answer. */
  ruleWait?: string | null | undefined;
}

/** Takes in the call's body once, and leaves it on the call, which is then sent from the bytes that were judged. */
async function bodyOf(spool: Spool, call: GatewayCall, gated?: GatedWrite): Promise<BodySource> {
  const { headers, memory } = call;
  const limit = bodyLimitOf(call, gated);
  if (call.body instanceof IncomingMessage) {
    call.body = await (gated
      ? captureBody(call.body, limit, LIMITS.gatedBodyBytes, spool, memory)
      : captureBody(call.body, limit, SMALL_BODY_BYTES, spool));
  }
  const { body = Buffer.alloc(0) } = call;
  if (body instanceof SpoolFile && body.size > limit.maxBytes) throw limit.refusal();
  // A write that is small enough is parsed and goes on its card, wherever its bytes are.
  if (gated && body instanceof SpoolFile && body.size <= LIMITS.gatedBodyBytes) memory.growTo(body.size);
  return {
    data: body instanceof SpoolFile ? { fd: body.fd, size: body.size } : body,
    type: headers["content-type"]?.toString(),
    encoding: headers["content-encoding"]?.toString(),
  };
}

async function chatOf({ body, headers, memory }: GatewayCall): Promise<Chat> {
  const limit = {
    maxBytes: LIMITS.gatedBodyBytes,
    refusal: () => tooLarge("The body", LIMITS.gatedBodyBytes),
  };
  return parseChat({
    data: body instanceof IncomingMessage ? await readBody(body, limit, memory) : Buffer.alloc(0),
    type: headers["content-type"]?.toString(),
    encoding: headers["content-encoding"]?.toString(),
  });
}

/**
 * Does what is too slow for the write lock: opens the caller's turn, reads and parses the body, and
 * opens the credential. A call that is going to be refused anyway gets none of the last two.
 */
export async function prepareCall(
  { plane: { store }, attachments, spool }: Gateway,
  reader: Reader,
  claims: Claims,
  call: GatewayCall,
  auditFields: AuditFields,
  prepared: Prepared,
): Promise<void> {
  const presented = await prepareTurn(store, reader, claims);
  auditFields.session = presented.actor.session;
  let expected = await preview(reader, presented, call);
  if (expected?.toInspect) {
    const unless = expected.toInspect;
    const hiddenWrite = await runTask("inspectRead", await bodyOf(spool, call), unless);
    call.inspection = { unless, hiddenWrite };
    if (hiddenWrite) expected = await preview(reader, presented, call);
  }
  if (!expected) return;

  if (expected.gated) {
    prepared.write = await parseWrite(
      expected.gated,
      await bodyOf(spool, call, expected.gated),
      prepared.write,
    );
    prepared.ruleWait = expected.route?.rule.wait;
  }
  if (expected.model) prepared.chat ??= await chatOf(call);

  const route = expected.route ?? expected.model;
  // An access token from an earlier attempt may have expired while the call waited.
  prepared.credential = undefined;
  if (route && !attachments.cached(route)) {
    // Opening an OAuth client calls its token URL, which must not happen after a freeze or a revocation.
    await requireStillAllowed(store.reader(), expected, claims.use === "agent");
    prepared.credential = [route, await attachments.open(route)];
  }
}

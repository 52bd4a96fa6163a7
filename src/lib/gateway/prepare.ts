import { Refusal } from "../base/errors.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import type { Claims } from "../plane/auth/token-signer.ts";
import { preview } from "../plane/decision/decide.ts";
import { prepareTurn } from "../plane/decision/implicit-turn.ts";
import { requireStillAllowed } from "../plane/decision/still-allowed.ts";
import { hungUp } from "../plane/decision/waiting.ts";
import { type ParsedWrite, parseWrite } from "../plane/decision/write-gate.ts";
import type { EgressRoute } from "../plane/features/egress/route.ts";
import type { BodySource } from "../plane/gates/source.ts";
import type { AuditFields } from "../plane/routing/audit-fields.ts";
import type { Reader } from "../store/transaction.ts";
import type { Attachment } from "./attachments.ts";
import type { GatewayCall } from "./call.ts";
import { type Chat, parseChat } from "./model-route.ts";
import { type BodyLimit, readBody } from "./request-bodies.ts";
import type { Gateway } from "./serve-call.ts";

/** The slow parts of a call. They are kept if it is decided again, as after waiting for an approval. */
export interface Prepared {
  body?: BodySource & { bytes: Buffer };
  write?: ParsedWrite;
  chat?: Chat;
  credential?: [EgressRoute, Attachment];
  /** How long the egress rule says to hold a write for its answer. */
  ruleWait?: string | null | undefined;
}

const WRITE_LIMIT: BodyLimit = {
  maxBytes: LIMITS.gatedBodyBytes,
  refusal: () =>
    new Refusal(
      "too_large",
      `A write's body is over the limit of ${formatBytes(LIMITS.gatedBodyBytes)}. Send it in smaller parts.`,
    ),
};

async function bodyOf({ body = Buffer.alloc(0), headers, memory }: GatewayCall) {
  return {
    bytes: Buffer.isBuffer(body) ? body : await readBody(body, WRITE_LIMIT, memory),
    type: headers["content-type"]?.toString(),
    encoding: headers["content-encoding"]?.toString(),
  };
}

/**
 * Does what is too slow for the write lock: opens the caller's turn, reads and parses a write's body, and
 * opens the credential. A call that is going to be refused anyway gets none of the last two.
 */
export async function prepareCall(
  { plane: { store }, attachments }: Gateway,
  reader: Reader,
  claims: Claims,
  call: GatewayCall,
  attempt: AuditFields,
  prepared: Prepared,
): Promise<void> {
  const presented = await prepareTurn(store, reader, claims);
  attempt.session = presented.actor.session;
  const expected = await preview(reader, presented, call);
  if (!expected) return;

  if (expected.gated) {
    prepared.body ??= await bodyOf(call);
    prepared.write = await parseWrite(expected.gated, prepared.body, prepared.write);
    prepared.ruleWait = expected.route?.rule.wait;
  }
  if (expected.model) prepared.chat ??= await parseChat(await bodyOf(call));

  const route = expected.route ?? expected.model;
  if (route && !attachments.cached(route)) {
    // Opening an OAuth client calls its token URL, which must not happen after a freeze or a revocation.
    await requireStillAllowed(store.reader(), expected, claims.use === "agent");
    prepared.credential = [route, await attachments.open(route)];
  }
  // A caller that has gone must not use up an approval.
  if (expected.gated && call.hasDisconnected()) throw hungUp();
}

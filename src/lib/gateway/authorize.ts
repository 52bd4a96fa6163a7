import { parseDuration } from "../base/time.ts";
import type { Claims } from "../plane/auth/token-signer.ts";
import { type Allowed, decide, grantIdsOf } from "../plane/decision/decide.ts";
import { requireTurn } from "../plane/decision/implicit-turn.ts";
import { askPatiently, preferredWait } from "../plane/decision/waiting.ts";
import type { Attempt } from "../plane/routing/attempt.ts";
import { CONFIRMATION_HEADER } from "../protocol/api/headers.ts";
import { Retry } from "../store/retry.ts";
import type { Reader, Tx } from "../store/transaction.ts";
import { type Attachment, NOTHING_ATTACHED } from "./attachments.ts";
import type { Call } from "./call.ts";
import type { Gateway } from "./gateway.ts";
import { callToModel } from "./model-route.ts";
import { type Prepared, prepareCall } from "./prepare.ts";

/** A call that is allowed and recorded, with everything that is needed to send it at once. */
export interface AuthorizedCall {
  claims: Claims;
  call: Call;
  kind: "read" | "write";
  allowed: Allowed;
  attachment: Attachment;
  /** The body of its audit entry, which later entries about the call repeat. */
  entry: Attempt;
}

/** Prepares a call, and then decides and records it in one transaction. `attempt` gains the turn's id. */
export function authorizeCall(
  gateway: Gateway,
  claims: Claims,
  call: Call,
  attempt: Attempt,
): Promise<AuthorizedCall> {
  const { plane } = gateway;
  const prepared: Prepared = {};
  const prepare = (reader: Reader) => prepareCall(gateway, reader, claims, call, attempt, prepared);

  const decideAndRecord = async (tx: Tx): Promise<AuthorizedCall> => {
    const presented = await requireTurn(tx, claims);
    attempt.session = presented.actor.session;
    const confirmation = call.controls[CONFIRMATION_HEADER];
    const allowed = await decide(tx, presented, call, { plane, parsed: prepared.write, confirmation });
    const passage = allowed.passage ?? allowed.model;
    const attachment = passage ? gateway.attachments.ready(passage, prepared.credential) : NOTHING_ATTACHED;
    const outgoing = outgoingCall(call, allowed, prepared);
    // The rule, the credential or the model changed after the call was prepared.
    if (!attachment || !outgoing) throw new Retry();

    const kind = allowed.write ? "write" : "read";
    const entry = { ...attempt, credential: passage?.credentials.at(-1)?.id, ...allowed.write };
    // A management turn's POST changes nothing, and is no read either.
    const posted = allowed.model ? "model" : "propose";
    const type = !allowed.passage && call.method === "POST" ? posted : kind;
    tx.record(`call.${type}`, { ...entry, grants: grantIdsOf(allowed), decision: "allow" });
    return { claims, call: outgoing, kind, allowed, attachment, entry };
  };

  const ms = () => preferredWait(call.controls) ?? parseDuration(prepared.ruleWait ?? "") ?? 0;
  return askPatiently(plane, { ms, isGone: call.isGone }, () => plane.store.write(decideAndRecord, prepare));
}

/** A write is sent from the bytes that were judged. A read's body is streamed. */
function outgoingCall(call: Call, { model }: Allowed, { chat, body }: Prepared): Call | undefined {
  if (model) return chat && callToModel(call, model, chat);
  return body && call.body ? { ...call, body: body.bytes } : call;
}

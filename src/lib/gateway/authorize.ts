import { IncomingMessage } from "node:http";
import { parseDuration } from "../base/time.ts";
import type { Claims } from "../plane/auth/token-signer.ts";
import { type Allowed, decide, grantIdsOf } from "../plane/decision/decide.ts";
import { refuseOrAskForHost } from "../plane/decision/host-request.ts";
import { requireTurn } from "../plane/decision/implicit-turn.ts";
import { decideOrWait, decideOrWaitForHost, preferredWait } from "../plane/decision/waiting.ts";
import type { AuditFields } from "../plane/routing/audit-fields.ts";
import { CONFIRMATION_HEADER } from "../protocol/api/headers.ts";
import { Retry } from "../store/retry.ts";
import type { Reader, Tx } from "../store/transaction.ts";
import { type Attachment, NOTHING_ATTACHED } from "./attachments.ts";
import type { GatewayCall } from "./call.ts";
import { callToModel } from "./model-route.ts";
import { type Prepared, prepareCall } from "./prepare.ts";
import type { Gateway } from "./serve-call.ts";

/** A call that is allowed and recorded, with everything that is needed to send it at once. */
export interface AuthorizedCall {
  claims: Claims;
  call: GatewayCall;
  kind: "read" | "write";
  allowed: Allowed;
  attachment: Attachment;
  /** The body of its audit entry, which later entries about the call repeat. */
  entry: AuditFields;
}

/** Prepares a call, and then decides and records it in one transaction. `auditFields` gains the turn's id. */
export async function authorizeCall(
  gateway: Gateway,
  claims: Claims,
  call: GatewayCall,
  auditFields: AuditFields,
): Promise<AuthorizedCall> {
  const { plane } = gateway;
  const { hasDisconnected } = call;
  const prepared: Prepared = {};
  const prepare = (reader: Reader) => prepareCall(gateway, reader, claims, call, auditFields, prepared);

  const decideAndRecord = async (tx: Tx): Promise<AuthorizedCall> => {
    const presented = await requireTurn(tx, claims);
    auditFields.session = presented.actor.session;
    const confirmation = call.controls[CONFIRMATION_HEADER];
    const allowed = await decide(tx, presented, call, {
      plane,
      parsed: prepared.write,
      confirmation,
      hasDisconnected,
    }).catch((error) => refuseOrAskForHost(plane, tx, presented, call, error));
    const route = allowed.route ?? allowed.model;
    const attachment = route ? gateway.attachments.cached(route, prepared.credential) : NOTHING_ATTACHED;
    const outgoing = allowed.model ? prepared.chat && callToModel(call, allowed.model, prepared.chat) : call;
    // The rule, the credential or the model changed after the call was prepared.
    if (!attachment || !outgoing) throw new Retry();

    const kind = allowed.write ? "write" : "read";
    const entry = { ...auditFields, credential: route?.credentials.at(-1)?.id, ...allowed.write };
    // A management turn's POST is recorded as call.model or call.propose.
    const managementEvent = allowed.model ? "model" : "propose";
    const type = !allowed.route && call.method === "POST" ? managementEvent : kind;
    tx.record(`call.${type}`, { ...entry, grants: grantIdsOf(allowed), decision: "allow" });
    return { claims, call: outgoing, kind, allowed, attachment, entry };
  };

  // A write may wait for its host and then for its approval, and the caller's limit covers both.
  const [preferredMs, arrivedAt] = [preferredWait(call.controls), performance.now()];
  const timeoutMs = () =>
    preferredMs === undefined
      ? (parseDuration(prepared.ruleWait ?? "") ?? 0)
      : preferredMs - (performance.now() - arrivedAt);
  // A slow upload must not hold one of the agent's places.
  if (call.body instanceof IncomingMessage && !call.body.complete) await prepare(plane.store.reader());
  return decideOrWait(plane, { timeoutMs, hasDisconnected }, () =>
    decideOrWaitForHost(plane, { preferredMs, hasDisconnected }, () =>
      plane.shares.run(claims, () => plane.store.allow(decideAndRecord, prepare)),
    ),
  );
}

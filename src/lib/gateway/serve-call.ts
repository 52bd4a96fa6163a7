import type { IncomingMessage, ServerResponse } from "node:http";
import type { Dispatcher } from "undici";
import type { Refusal } from "../base/errors.ts";
import type { Outbound } from "../net/outbound.ts";
import { type Claims, requireAudience } from "../plane/auth/token-signer.ts";
import type { Plane } from "../plane/plane.ts";
import { type AuditFields, auditFieldsOf, recordRefusal } from "../plane/routing/audit-fields.ts";
import { CALL_PREFIX } from "../protocol/api/egress.ts";
import { REFUSAL_HEADER, TUNNEL_HEADER } from "../protocol/api/headers.ts";
import { asRefusal, PROBLEM_TYPE } from "../protocol/api/problem.ts";
import { redactForRecord } from "../redact/text.ts";
import { withOtherArrivals } from "../scheduling/pause.ts";
import { problemForAgent } from "./agent-problem.ts";
import { agentTokenOf } from "./agent-token.ts";
import type { Attachments } from "./attachments.ts";
import { authorizeCall } from "./authorize.ts";
import { type GatewayCall, type IncomingCall, isGitProbe, parseCall } from "./call.ts";
import type { Cookies } from "./cookies.ts";
import { forward } from "./forward.ts";
import { forwardToApi, openManageToken } from "./manage-route.ts";
import type { OpenCalls } from "./open-calls.ts";
import type { ReplyMemory } from "./reply-memory.ts";
import type { BodyMemory } from "./request-bodies.ts";
import type { SealKeyring } from "./seal-keyring.ts";
import { type Spool, SpoolFile } from "./spool.ts";

export interface Gateway {
  plane: Plane;
  keyring: SealKeyring;
  attachments: Attachments;
  outbound: Outbound;
  openCalls: OpenCalls;
  bodies: BodyMemory;
  replies: ReplyMemory;
  spool: Spool;
  cookies: Cookies;
  /** The plane's own API, for the manage route. */
  api: Dispatcher;
  logError(error: unknown): void;
}

const MAX_RECORDED_LENGTH = 500;

/** A request for `/to/HOST[:PORT]/PATH?QUERY`. */
export function incomingCallOf({ plane }: Gateway, request: IncomingMessage): IncomingCall {
  const [, authority = "", path = "", query = ""] =
    /^([^/?]*)([^?]*)(.*)$/s.exec(request.url?.slice(CALL_PREFIX.length) ?? "") ?? [];
  const tunnelled = request.headers[TUNNEL_HEADER]?.toString();
  return {
    token: tunnelled ?? agentTokenOf(request.headers),
    // A URL parser escapes the brackets of an IPv6 address in a path.
    authority: authority.replace(/^%5B(.*)%5D/i, "[$1]"),
    target: `${path || "/"}${query}`,
    request,
    // In a tunnel the host's own links lead back through the gateway.
    ...(tunnelled === undefined && { base: plane.gatewayUrl + CALL_PREFIX + authority }),
  };
}

/** The query is left out of the audit log, because callers often put secrets in it. */
const describe = ({ authority, target, request }: IncomingCall) => ({
  method: request.method,
  host: redactForRecord(authority).slice(0, MAX_RECORDED_LENGTH),
  path: redactForRecord(target.split("?", 1)[0] ?? "").slice(0, MAX_RECORDED_LENGTH),
});

/** Serves an agent's call to a host: reads it, authorizes and records it, and sends it. */
export async function serveCall(
  gateway: Gateway,
  incoming: IncomingCall,
  response: ServerResponse,
): Promise<void> {
  const { plane } = gateway;
  let claims: Claims | undefined;
  let auditFields: AuditFields | undefined;
  let call: GatewayCall | undefined;
  try {
    await withOtherArrivals();
    claims = await plane.tokens.verify(incoming.token);
    plane.ports.gateway?.identify(incoming.request, claims, response);
    auditFields = { ...auditFieldsOf(claims), ...describe(incoming) };
    requireAudience(claims, "outturn:gateway");
    call = parseCall(incoming, gateway.bodies.shareFor(claims), gateway.cookies);
    if (isGitProbe(call))
      return void response.setHeader("content-type", "application/x-git-receive-pack-result").end();
    const authorized = await authorizeCall(gateway, claims, call, auditFields);
    const route = authorized.allowed.route ?? authorized.allowed.model;
    if (route) return await forward(gateway, authorized, route, response, incoming.base);
    await forwardToApi(
      gateway.api,
      await openManageToken(gateway.keyring, claims),
      authorized.call,
      response,
    );
  } catch (error) {
    const refusal = asRefusal(error);
    if (refusal !== error) gateway.logError(error);
    if (auditFields) await recordRefusal(plane, "call.refused", auditFields, refusal, claims);
    else await plane.shares.waitAsStranger();
    refuse(response, refusal);
  } finally {
    call?.memory.release();
    if (call?.body instanceof SpoolFile) await call.body.close();
  }
}

function refuse(response: ServerResponse, refusal: Refusal): void {
  if (response.headersSent) return void response.destroy();
  response.statusCode = refusal.status;
  response.setHeader("content-type", PROBLEM_TYPE).setHeader(REFUSAL_HEADER, refusal.code);
  // git sends its password only after a challenge.
  if (refusal.status === 401) response.setHeader("www-authenticate", ["Bearer", 'Basic realm="outturn"']);
  response.end(JSON.stringify(problemForAgent(refusal)));
}

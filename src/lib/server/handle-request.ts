import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { Refusal } from "../base/errors.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { decodeUtf8, parseJson } from "../base/text.ts";
import { type BodyLimit, type BodyMemory, type MemoryShare, readBody } from "../gateway/request-bodies.ts";
import { type Claims, requireAudience } from "../plane/auth/token-signer.ts";
import type { Plane } from "../plane/plane.ts";
import { auditFieldsOf, noteLimit, recordRefusal } from "../plane/routing/audit-fields.ts";
import type { Route, StreamedReply } from "../plane/routing/route.ts";
import type { Endpoint } from "../protocol/api/contract.ts";
import { oauthParameters } from "../protocol/api/oauth.ts";
import { asRefusal } from "../protocol/api/problem.ts";
import { isLargeJson, pause, withOtherArrivals } from "../scheduling/pause.ts";
import { StorageError } from "../store/backend.ts";
import { type AnonymousLimiter, MAX_ANONYMOUS_BODY_BYTES } from "./anonymous-limiter.ts";
import { logError } from "./log.ts";
import { sendJson, sendRefusal, sendStream } from "./replies.ts";

/** What the requests to one port share. */
export interface ListenerContext {
  plane: Plane;
  tokenOf(headers: IncomingHttpHeaders): string | undefined;
  addressOf(request: IncomingMessage): string;
  isGateway: boolean;
  bodies: BodyMemory;
  /** Limits on unauthenticated requests: `agents` at the OAuth routes, and `people` at the others. */
  agents: AnonymousLimiter;
  people: AnonymousLimiter;
}

/** Handles one request to a route: authenticates it, reads its body, runs the handler and replies. */
export async function handleRequest(
  port: ListenerContext,
  route: Route,
  request: IncomingMessage,
  response: ServerResponse,
  params: Record<string, string>,
  query: unknown,
): Promise<void> {
  const { plane } = port;
  const connections = plane.ports[port.isGateway ? "gateway" : "api"];
  const { key, endpoint, audience } = route;
  let claims: Claims | undefined;
  let attempt = auditFieldsOf(undefined);
  let memory: MemoryShare | undefined;
  let reading = false;
  try {
    await withOtherArrivals();
    // The token is checked first, so that an unauthenticated caller cannot make the plane buffer a body.
    const { headers } = request;
    if (audience) {
      claims = await plane.tokens.verify(port.tokenOf(headers));
      connections?.identify(request, claims, response);
      attempt = auditFieldsOf(claims);
      attempt.route = key;
      requireAudience(claims, audience);
      // A freeze must get through even when the memory for bodies is used up.
      if (key !== "POST /v1/freezes") memory = port.bodies.shareFor(claims);
    } else if (key !== "GET /healthz") {
      // A resource server that introspects is authenticated, so a flood of anonymous requests must not lock it out.
      const known = endpoint.oauth && (await plane.tokens.claimsIfValid(port.tokenOf(headers)));
      const limiter = endpoint.oauth ? port.agents : port.people;
      if (known) connections?.identify(request, known, response);
      else await limiter.admit(port.addressOf(request), request, response);
    }

    reading = request.method === "POST";
    const bytes = reading ? await readBody(request, limitOf(route), memory) : undefined;
    const body = bytes && parseBody(endpoint, bytes);
    reading = false;
    // So that a freeze does not wait for both the parsing and the first step of the work.
    if (bytes && isLargeJson(bytes)) await pause();
    const hasDisconnected = () => request.socket.destroyed;
    const result = await route.handle({
      plane,
      claims,
      attempt,
      headers,
      params,
      query,
      body,
      hasDisconnected,
    });
    memory?.release();
    if (endpoint.stream) await sendStream(response, plane, endpoint.stream, result as StreamedReply);
    else sendJson(response, plane, endpoint.status ?? 200, result);
  } catch (error) {
    memory?.release();
    const refusal = asRefusal(error);
    if (refusal.code === "failed" || refusal instanceof StorageError) logError(refusal.cause ?? error);
    if (claims) await recordRefusal(plane, "request.refused", attempt, refusal, claims);
    else noteLimit(plane, refusal, claims);
    if (audience && !claims) await plane.shares.waitAsStranger();
    if (response.headersSent) return void response.destroy();
    // Closing while the caller is still sending can lose the reply, so only anonymous callers get that.
    if (reading && !claims) response.setHeader("connection", "close");
    sendRefusal(response, refusal, port, endpoint.oauth);
  }
}

function limitOf({ endpoint, audience }: Route): BodyLimit {
  const maxBytes = endpoint.bodyLimit ?? (audience ? LIMITS.apiBodyBytes : MAX_ANONYMOUS_BODY_BYTES);
  return { maxBytes, refusal: () => tooLarge(maxBytes) };
}

/** The route decides the encoding, whatever the Content-Type. No route uses cookies, so there is no CSRF risk. */
function parseBody({ bodyAsText, oauth }: Endpoint, bytes: Buffer): unknown {
  const text = decodeUtf8(bytes, "The body");
  if (bodyAsText) return text;
  if (oauth === "form") return oauthParameters(text);
  return bytes.length === 0 ? undefined : parseJson(text, "The body");
}

function tooLarge(limit: number): Refusal {
  const skill = limit > LIMITS.skillBytes ? `, and a skill may have ${formatBytes(LIMITS.skillBytes)}` : "";
  return new Refusal("too_large", `The body is over the limit of ${formatBytes(limit)}${skill}.`);
}

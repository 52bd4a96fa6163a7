import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { Refusal } from "../base/errors.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { decodeUtf8, parseJson } from "../base/text.ts";
import { type BodyLimit, type HeldBodies, type Room, readBody } from "../gateway/held-bodies.ts";
import { type Claims, requireAudience } from "../plane/auth/token-signer.ts";
import type { Plane } from "../plane/plane.ts";
import { attemptBy, recordRefusal } from "../plane/routing/attempt.ts";
import type { Route, Streamed } from "../plane/routing/route.ts";
import type { Endpoint } from "../protocol/api/contract.ts";
import { oauthParameters } from "../protocol/api/oauth.ts";
import { asRefusal } from "../protocol/api/problem.ts";
import { isLargeJson, pause, withOtherArrivals } from "../scheduling/pause.ts";
import { StorageFault } from "../store/backend.ts";
import { logFault } from "./log.ts";
import { sendJson, sendRefusal, sendStream } from "./replies.ts";
import { STRANGERS_BODY_BYTES, type Strangers } from "./strangers.ts";

/** What the requests to one port share. */
export interface Port {
  plane: Plane;
  tokenOf(headers: IncomingHttpHeaders): string | undefined;
  addressOf(request: IncomingMessage): string;
  marksRefusals: boolean;
  bodies: HeldBodies;
  /** Limits on unauthenticated requests: `agents` at the OAuth routes, and `people` at the others. */
  agents: Strangers;
  people: Strangers;
}

/** Handles one request to a route: authenticates it, reads its body, runs the handler and replies. */
export async function answer(
  port: Port,
  route: Route,
  request: IncomingMessage,
  response: ServerResponse,
  params: Record<string, string>,
  query: unknown,
): Promise<void> {
  const { plane } = port;
  const { key, endpoint, audience } = route;
  let claims: Claims | undefined;
  let attempt = attemptBy(undefined);
  let room: Room | undefined;
  let reading = false;
  try {
    await withOtherArrivals();
    // The token is checked first, so that an unauthenticated caller cannot make the plane buffer a body.
    const { headers } = request;
    if (audience) {
      claims = await plane.tokens.verify(port.tokenOf(headers));
      attempt = attemptBy(claims);
      attempt.route = key;
      requireAudience(claims, audience);
      // A freeze must get through even when the memory for bodies is used up.
      if (key !== "POST /v1/freezes") room = port.bodies.roomFor(claims);
    } else if (key !== "GET /healthz") {
      // A resource server that introspects is authenticated, so a flood of anonymous requests must not lock it out.
      const known = endpoint.oauth && (await plane.tokens.isOwn(port.tokenOf(headers)));
      const strangers = endpoint.oauth ? port.agents : port.people;
      if (!known) await strangers.admit(port.addressOf(request), request, response);
    }

    reading = request.method === "POST";
    const bytes = reading ? await readBody(request, limitOf(route), room) : undefined;
    const body = bytes && parseBody(endpoint, bytes);
    reading = false;
    // So that a freeze does not wait for both the parsing and the first step of the work.
    if (bytes && isLargeJson(bytes)) await pause();
    const isGone = () => request.socket.destroyed;
    const result = await route.handle({ plane, claims, attempt, headers, params, query, body, isGone });
    room?.release();
    if (endpoint.stream) await sendStream(response, plane, endpoint.stream, result as Streamed);
    else sendJson(response, plane, endpoint.status ?? 200, result);
  } catch (error) {
    room?.release();
    const refusal = asRefusal(error);
    if (refusal.code === "failed" || refusal instanceof StorageFault) logFault(refusal.cause ?? error);
    if (claims) await recordRefusal(plane, "request.refused", attempt, refusal);
    if (response.headersSent) return void response.destroy();
    // Closing while the caller is still sending can lose the reply, so only anonymous callers get that.
    if (reading && !claims) response.setHeader("connection", "close");
    sendRefusal(response, refusal, port, endpoint.oauth);
  }
}

function limitOf({ endpoint, audience }: Route): BodyLimit {
  const maxBytes = endpoint.bodyLimit ?? (audience ? LIMITS.apiBodyBytes : STRANGERS_BODY_BYTES);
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

import type { Server } from "node:http";
import { agentTokenOf } from "../gateway/agent-token.ts";
import { Attachments } from "../gateway/attachments.ts";
import { Cookies } from "../gateway/cookies.ts";
import { OpenCalls } from "../gateway/open-calls.ts";
import { ReplyMemory } from "../gateway/reply-memory.ts";
import { BodyMemory } from "../gateway/request-bodies.ts";
import { sealRoutes } from "../gateway/routes/seals.ts";
import { watchRoute } from "../gateway/routes/sessions.ts";
import { type Gateway, incomingCallOf, serveCall } from "../gateway/serve-call.ts";
import { asksForTunnel, serveTunnel } from "../gateway/tunnel.ts";
import type { Plane } from "../plane/plane.ts";
import type { Route } from "../plane/routing/route.ts";
import { CALL_PREFIX } from "../protocol/api/egress.ts";
import { GATEWAY_ROUTES } from "./features.ts";
import type { NetworkOptions } from "./http-server.ts";
import { createListener } from "./listener.ts";
import { logError } from "./log.ts";

interface GatewayListenerOptions extends NetworkOptions {
  /** More routes to serve here. */
  routes: Route[];
}

export function gatewayListener(
  plane: Plane,
  { keyring, outbound, api, spool }: Pick<Gateway, "keyring" | "outbound" | "api" | "spool">,
  { routes, ...network }: GatewayListenerOptions,
): Server {
  const gateway: Gateway = {
    plane,
    keyring,
    outbound,
    attachments: new Attachments(keyring, outbound),
    openCalls: new OpenCalls(plane.store),
    bodies: new BodyMemory(),
    replies: new ReplyMemory(),
    spool,
    cookies: new Cookies(plane.identity.privateKey),
    api,
    logError,
  };
  return createListener(plane, {
    ...network,
    routes: [...GATEWAY_ROUTES, ...sealRoutes(gateway), watchRoute(gateway.openCalls), ...routes],
    tokenOf: agentTokenOf,
    isGateway: true,
    bodies: gateway.bodies,
    upgrades: { accepts: asksForTunnel, serve: (request, socket) => serveTunnel(gateway, request, socket) },
    intercept: (next) => (request, response) =>
      request.url?.startsWith(CALL_PREFIX)
        ? serveCall(gateway, incomingCallOf(gateway, request), response)
        : next(request, response),
  });
}

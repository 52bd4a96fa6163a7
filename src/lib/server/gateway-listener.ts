import type { Server } from "node:http";
import { agentTokenOf } from "../gateway/agent-token.ts";
import { Attachments } from "../gateway/attachments.ts";
import { arrivalUnderPrefix, type Gateway, serveCall } from "../gateway/gateway.ts";
import { HeldBodies } from "../gateway/held-bodies.ts";
import { OpenCalls } from "../gateway/open-calls.ts";
import { sealRoutes } from "../gateway/seal-routes.ts";
import type { Plane } from "../plane/plane.ts";
import type { Route } from "../plane/routing/route.ts";
import { CALL_PREFIX } from "../protocol/api/egress.ts";
import { GATEWAY_ROUTES } from "./features.ts";
import type { Exposure } from "./http-server.ts";
import { createListener } from "./listener.ts";
import { logFault } from "./log.ts";

interface Placing extends Exposure {
  /** More routes to serve here. */
  routes: Route[];
}

export function gatewayListener(
  plane: Plane,
  { keyring, outbound, api }: Pick<Gateway, "keyring" | "outbound" | "api">,
  { routes, ...exposure }: Placing,
): Server {
  const gateway: Gateway = {
    plane,
    keyring,
    outbound,
    attachments: new Attachments(keyring, outbound),
    openCalls: new OpenCalls(plane.store),
    bodies: new HeldBodies(),
    api,
    logFault,
  };
  return createListener(plane, {
    ...exposure,
    routes: [...GATEWAY_ROUTES, ...sealRoutes(gateway), ...routes],
    tokenOf: agentTokenOf,
    marksRefusals: true,
    bodies: gateway.bodies,
    intercept: (next) => (request, response) =>
      request.url?.startsWith(CALL_PREFIX)
        ? serveCall(gateway, arrivalUnderPrefix(gateway, request), response)
        : next(request, response),
  });
}

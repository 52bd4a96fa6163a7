import { once } from "node:events";
import type { IncomingHttpHeaders, RequestListener, Server } from "node:http";
import type { Server as AnyServer } from "node:net";
import proxyAddress from "@fastify/proxy-addr";
import createRouter, { type HTTPMethod } from "find-my-way";
import { messageOf, Refusal, systemCodeOf } from "../base/errors.ts";
import { BodyMemory } from "../gateway/request-bodies.ts";
import type { Plane } from "../plane/plane.ts";
import type { Route } from "../plane/routing/route.ts";
import { AnonymousLimiter, OAUTH_QUEUE_SIZE } from "./anonymous-limiter.ts";
import { handleRequest, type ListenerContext } from "./handle-request.ts";
import { createHttpServer, type NetworkOptions, type UpgradeHandler } from "./http-server.ts";
import { sendRefusal } from "./replies.ts";

export interface ListenerOptions extends NetworkOptions {
  routes: Route[];
  tokenOf(headers: IncomingHttpHeaders): string | undefined;
  /** On the gateway's port, where an agent must tell our refusals from an upstream's. */
  isGateway?: boolean;
  /** Shared with whatever else holds bodies on this port. */
  bodies?: BodyMemory;
  upgrades?: UpgradeHandler;
  /** Takes requests before the router does, and passes on the rest. */
  intercept?(next: RequestListener): RequestListener;
}

/** One port and its routes. */
export function createListener(plane: Plane, options: ListenerOptions): Server {
  const { tokenOf, isGateway = false, bodies = new BodyMemory() } = options;
  const trusted = proxyAddress.compile(options.proxies ?? []);
  const port: ListenerContext = {
    plane,
    tokenOf,
    isGateway,
    bodies,
    addressOf: (request) =>
      (options.proxies ? proxyAddress(request, trusted) : request.socket.remoteAddress) ?? "",
    // Separate limits, so that busy agents cannot block logins, and a flood of logins cannot block agents.
    people: new AnonymousLimiter(),
    agents: new AnonymousLimiter(OAUTH_QUEUE_SIZE),
  };
  const refusing =
    (...[code, message]: ConstructorParameters<typeof Refusal>): RequestListener =>
    (_request, response) =>
      sendRefusal(response, new Refusal(code, message), port);
  const malformed = refusing("invalid_input", "The request is malformed. Check its path.");
  const stopping = refusing("unavailable", "This instance of the plane is stopping. Try again.");
  const router = createRouter({
    defaultRoute: refusing(
      "not_found",
      "There is no such route. The API describes itself at /v1/openapi.json.",
    ),
    onBadUrl: (_path, request, response) => malformed(request, response),
    onMaxParamLength: (_path, request, response) => malformed(request, response),
  });
  for (const route of options.routes) {
    const [method, path = ""] = route.key.split(" ");
    router.on(
      // Health checkers and monitors probe with HEAD.
      method === "GET" ? ["GET", "HEAD"] : (method as HTTPMethod),
      path.replace(/\{(\w+)\}/g, ":$1"),
      (request, response, params, _, query) =>
        handleRequest(port, route, request, response, params as Record<string, string>, query),
    );
  }
  const routed: RequestListener = (request, response) => {
    if (!plane.closing.aborted) return router.lookup(request, response);
    stopping(request, response.setHeader("connection", "close"));
  };
  return createHttpServer(options, options.intercept?.(routed) ?? routed);
}

export async function listen(server: AnyServer, host: string, port: number): Promise<void> {
  await once(server.listen({ host, port }), "listening").catch((error) => {
    throw new Refusal(
      "failed",
      systemCodeOf(error) === "EADDRINUSE"
        ? `Port ${port} is in use, perhaps by a plane that is already running. Stop that, or choose another port.`
        : `Cannot listen on port ${port}: ${messageOf(error)}.`,
    );
  });
}

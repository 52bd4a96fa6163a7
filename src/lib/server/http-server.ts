import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { BlockList, isIPv6, type Socket } from "node:net";
import { SECOND } from "../base/time.ts";
import type { ServerTls } from "../files/plane-tls.ts";
import { isLoopbackHost } from "../protocol/model/loopback.ts";

export interface NetworkOptions {
  tls?: ServerTls | undefined;
  /** Addresses and ranges. If any are named, nobody else on the network may connect. */
  proxies?: string[] | undefined;
}

const LIMITS = {
  // As much as curl sends. Long queries and cookies pass Node's 16 KiB.
  maxHeaderSize: 100 * 1024,
  headersTimeout: 15 * SECOND,
  connectionsCheckingInterval: 5 * SECOND,
  // Longer than a load balancer's usual minute, so that it is the one to hang up.
  keepAliveTimeout: 65 * SECOND,
};

/** How many requests may wait behind the one that a connection is being answered for. */
const MAX_PIPELINED = 128;

const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");

/** Whether a peer may connect to an instance behind these proxies. */
export function admitsPeer(proxies: string[]): (address: string) => boolean {
  const named = new BlockList();
  for (const [address = "", bits] of proxies.map((proxy) => proxy.split("/"))) {
    if (bits === undefined) named.addAddress(address, familyOf(address));
    else named.addSubnet(address, Number(bits), familyOf(address));
  }
  return (address) => isLoopbackHost(address) || named.check(address, familyOf(address));
}

/**
 * Starts a pipelined request only when its reply has the connection. Until then Node would not tell it
 * of a hang-up, and one connection could have any number under way.
 */
function oneAtATime(handler: RequestListener): RequestListener {
  const waiting = new WeakMap<Socket, number>();
  const count = (socket: Socket, change: number) => waiting.set(socket, (waiting.get(socket) ?? 0) + change);
  return (request, response) => {
    if (response.socket) return handler(request, response);
    const { socket } = request;
    if (waiting.get(socket) === MAX_PIPELINED) return void socket.destroy();
    count(socket, 1);
    response.once("socket", () => {
      count(socket, -1);
      // Node is still handing the connection over.
      process.nextTick(() => socket.destroyed || handler(request, response));
    });
  };
}

/** Takes over the connections of the upgrades that it accepts. Any other upgrade is served as a request. */
export interface UpgradeHandler {
  accepts(request: IncomingMessage): boolean;
  serve(request: IncomingMessage, socket: Socket): void;
}

export function createHttpServer(
  { tls, proxies, upgrades }: NetworkOptions & { upgrades?: UpgradeHandler },
  given: RequestListener,
): Server {
  const options = { ...LIMITS, ...(upgrades && { shouldUpgradeCallback: upgrades.accepts }) };
  const handler = oneAtATime(given);
  const server: Server = tls
    ? createTlsServer({ ...options, ...tls, handshakeTimeout: LIMITS.headersTimeout }, handler)
    : createServer(options, handler);
  if (upgrades) {
    server.on("upgrade", (request, socket: Socket, head) => {
      socket.unshift(head);
      upgrades.serve(request, socket);
    });
  }
  if (!proxies) return server;
  const admits = admitsPeer(proxies);
  return server.prependListener("connection", (socket: Socket) => {
    if (!admits(socket.remoteAddress ?? "")) socket.destroy();
  });
}

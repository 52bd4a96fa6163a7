import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { json } from "node:stream/consumers";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { TUNNEL_PREFIX, TUNNEL_PROTOCOL } from "../protocol/api/egress.ts";
import { type Connection, parseRefusal } from "./api-client.ts";
import { planeAddress, transportFor, unreachableError } from "./transport.ts";

/** Longer than the gateway takes to give up on a host. */
const TIMEOUT_MS = 30 * SECOND;

async function refusalIn(reply: IncomingMessage, gateway: URL): Promise<Refusal> {
  const problem = await json(reply).catch(() => undefined);
  return (
    parseRefusal(Object(problem)) ??
    new Refusal(
      "unreachable",
      `${gateway.origin} opened no tunnel (HTTP ${reply.statusCode}). Check the address, and that any reverse proxy passes Upgrade on.`,
    )
  );
}

/**
 * An opaque connection to a host, under the agent's tunnel rule. It throws the gateway's refusal. The caller
 * must listen for the connection's errors. Each direction ends by itself.
 */
export async function openGatewayTunnel(
  { url, token, caFile }: Connection,
  { host, port }: { host: string; port: number },
): Promise<Duplex> {
  const gateway = new URL(planeAddress(url));
  const { request, options } = await transportFor(gateway, caFile);
  const outgoing = request(gateway, {
    ...options,
    path: `${gateway.pathname.replace(/\/$/, "")}${TUNNEL_PREFIX}${host}:${port}`,
    headers: { authorization: `Bearer ${token}`, connection: "upgrade", upgrade: TUNNEL_PROTOCOL },
    timeout: TIMEOUT_MS,
  });
  return new Promise<Duplex>((resolve, reject) => {
    outgoing.on("upgrade", (_reply, socket: Socket, head: Buffer) => {
      socket.allowHalfOpen = true;
      socket.setTimeout(0).unshift(head);
      resolve(socket);
    });
    outgoing.on("response", (reply) => refusalIn(reply, gateway).then(reject));
    outgoing.on("timeout", () =>
      outgoing.destroy(new Error(`it was silent for ${TIMEOUT_MS / SECOND} seconds`)),
    );
    outgoing.on("error", (error) => unreachableError(gateway, error).then(reject)).end();
  });
}

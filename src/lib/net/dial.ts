import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import { SECOND } from "../base/time.ts";
import { portOf, withoutBrackets } from "./proxy.ts";
import { openTunnel } from "./tunnel.ts";

const CONNECT_TIMEOUT_MS = 30 * SECOND;

/** A connection to a host, through the proxy if there is one. `proxyTls` is for a proxy that speaks TLS. */
export async function dial(
  host: string,
  port: number,
  proxy: URL | undefined,
  proxyTls: ConnectionOptions = {},
): Promise<Socket> {
  const first = proxy ? { host: withoutBrackets(proxy.hostname), port: portOf(proxy) } : { host, port };
  const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
  const socket =
    proxy?.protocol === "https:" ? await startTls(connect(first), { ...proxyTls, ...first }) : connect(first);
  await settle(
    socket,
    proxy ? openTunnel(socket, proxy, host, port, signal) : once(socket, "connect", { signal }),
  );
  return socket.setNoDelay();
}

/** Resolves only after the handshake, since Node's HTTP client drops a socket that has unread bytes. */
export async function startTls(
  plain: Socket,
  options: ConnectionOptions & { host: string },
  signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS),
): Promise<Socket> {
  const servername = options.servername ?? (isIP(options.host) ? "" : options.host);
  try {
    return await finishHandshake(connectTls({ ...options, servername, socket: plain }), signal);
  } catch (error) {
    plain.destroy();
    throw error;
  }
}

export const finishHandshake = (socket: Socket, signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS)) =>
  settle(socket, once(socket, "secureConnect", { signal }));

/** The socket once a step has succeeded. If it fails, the socket is closed. */
export async function settle(socket: Socket, step: Promise<unknown>): Promise<Socket> {
  // Between steps nobody else listens, and an unheard error would end the process.
  socket.on("error", () => socket.destroy());
  try {
    await step;
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

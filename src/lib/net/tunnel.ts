import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIPv6, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";

export class TunnelError extends Error {
  readonly statusCode: number;

  constructor(statusCode: number) {
    super(`the proxy answered HTTP ${statusCode}`);
    this.statusCode = statusCode;
  }
}

/** Asks a proxy for a tunnel to an address. Given a name, it would resolve that again, unchecked. */
export async function openTunnel(
  socket: Socket,
  proxy: URL,
  address: string,
  port: number,
  signal: AbortSignal,
) {
  const target = `${isIPv6(address) ? `[${address}]` : address}:${port}`;
  const headers: Record<string, string> = { host: target, connection: "keep-alive" };
  if (proxy.username !== "" || proxy.password !== "") {
    const pair = `${percentDecode(proxy.username)}:${percentDecode(proxy.password)}`;
    headers["proxy-authorization"] = `Basic ${Buffer.from(pair).toString("base64")}`;
  }
  const call = request({ method: "CONNECT", path: target, headers, createConnection: () => socket });
  call.on("error", () => socket.destroy()).end();
  const [{ statusCode = 0 }] = (await once(call, "connect", { signal })) as [IncomingMessage];
  if (statusCode < 200 || statusCode >= 300) throw new TunnelError(statusCode);
}

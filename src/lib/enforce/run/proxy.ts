import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { TLSSocket } from "node:tls";
import { Refusal } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import { asRefusal } from "../../protocol/api/problem.ts";
import { DEFAULT_PORTS, parseHostAndPort } from "../../protocol/model/host-and-port.ts";
import type { CertificateAuthority } from "./certificate-authority.ts";
import type { DirectHosts, HostPort } from "./direct-hosts.ts";
import { sendRefusal } from "./forward.ts";
import { directForwarder, type Forwarder, type Target } from "./forwarders.ts";

const TLS_HANDSHAKE = 0x16;
const CHALLENGE = 'Basic realm="outturn run"';
const ESTABLISHED = "HTTP/1.1 200 Connection Established\r\n\r\n";

const closingResponse = (status: string, header = "") =>
  `HTTP/1.1 ${status}\r\n${header}Content-Length: 0\r\nConnection: close\r\n\r\n`;

function parseAddress(authority: string, defaultPort?: number): HostPort | undefined {
  const { host, port = defaultPort } = parseHostAndPort(authority) ?? {};
  return host && port ? { host, port } : undefined;
}

/** In a tunnel, the host is the one that the tunnel was opened to, whatever `Host` says. */
function targetOf(url: string, tunnel: HostPort | undefined): Target & { isPlain?: boolean } {
  if (tunnel && url.startsWith("/")) return { ...tunnel, path: url };
  const [, scheme, authority = "", rest = ""] = /^(https?):\/\/([^/?]*)(.*)$/s.exec(url) ?? [];
  const address = !tunnel && parseAddress(authority, DEFAULT_PORTS[scheme === "http" ? "http" : "https"]);
  if (address)
    return { ...address, path: rest.startsWith("/") ? rest : `/${rest}`, isPlain: scheme === "http" };
  throw new Refusal("invalid_input", "Send a path through a tunnel, or a whole URL to the proxy.");
}

/** The HTTP proxy of one run. It opens the command's tunnels, so that the gateway can judge each call. */
export async function startProxy(authority: CertificateAuthority, direct: DirectHosts, toGateway: Forwarder) {
  // Loopback is open to every account on the machine, and a call through here has the agent's rights.
  const user = `outturn:${randomBytes(24).toString("hex")}`;
  const expected = Buffer.from(user);
  const hasPassword = ({ headers }: IncomingMessage) => {
    const given = Buffer.from(headers["proxy-authorization"]?.replace(/^Basic +/i, "") ?? "", "base64");
    return given.length === expected.length && timingSafeEqual(given, expected);
  };
  const tunnels = new WeakMap<Duplex, HostPort>();
  const toHost = directForwarder(direct);

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const tunnel = tunnels.get(request.socket);
    if (!tunnel && !hasPassword(request))
      return void response.writeHead(407, { "proxy-authenticate": CHALLENGE }).end();
    const target = targetOf(request.url ?? "", tunnel);
    await (target.isPlain && direct.has(target) ? toHost : toGateway)(target, request, response);
  }

  async function open(request: IncomingMessage, client: Duplex): Promise<void> {
    if (!hasPassword(request)) {
      const challenge = `Proxy-Authenticate: ${CHALLENGE}\r\n`;
      return void client.resume().end(closingResponse("407 Proxy Authentication Required", challenge));
    }
    const address = parseAddress(request.url ?? "");
    if (!address) return void client.resume().end(closingResponse("400 Bad Request"));
    if (direct.has(address)) {
      const host = await direct.connect(address);
      client.write(ESTABLISHED);
      return void pipeline(client, host, client, () => {});
    }
    const secureContext = await authority.contextFor(address.host);
    client.write(ESTABLISHED);
    // Node's fetch tunnels plain HTTP too.
    client.once("data", (first: Buffer) => {
      client.pause().unshift(first);
      const secured = { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] };
      const inner = first[0] === TLS_HANDSHAKE ? new TLSSocket(client, secured) : client;
      tunnels.set(inner, address);
      server.emit("connection", inner);
      inner.resume();
    });
  }

  // The gateway sets the time limits on uploads and on waits for an approval.
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 5 * MINUTE }, (request, response) =>
    serve(request, response).catch((error) => sendRefusal(response, asRefusal(error))),
  );
  server.on("connect", (request, client, head) => {
    client.on("error", () => client.destroy()).unshift(head);
    open(request, client).catch(() => client.resume().end(closingResponse("502 Bad Gateway")));
  });
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://${user}@127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

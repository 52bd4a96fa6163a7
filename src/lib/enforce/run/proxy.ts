import { randomBytes, timingSafeEqual, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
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

export interface ProxyOptions {
  authority: CertificateAuthority;
  /** In PEM. */
  clientCertificate: string;
  direct: DirectHosts;
  toGateway: Forwarder;
}

/**
 * The HTTP proxy of one run. It opens the command's tunnels, so that the gateway can judge each call.
 * No setting makes Java send a proxy's password, so a second port takes the run's client certificate instead.
 */
export async function startProxy({ authority, clientCertificate, direct, toGateway }: ProxyOptions) {
  // Loopback is open to every account on the machine, and a call through here has the agent's rights.
  const user = `outturn:${randomBytes(24).toString("hex")}`;
  const expected = Buffer.from(user);
  const hasPassword = ({ headers }: IncomingMessage) => {
    const given = Buffer.from(headers["proxy-authorization"]?.replace(/^Basic +/i, "") ?? "", "base64");
    return given.length === expected.length && timingSafeEqual(given, expected);
  };
  // The handshake has proved that the client holds the certificate's key.
  const hasCertificate = (socket: TLSSocket) =>
    socket.getPeerX509Certificate()?.raw.equals(new X509Certificate(clientCertificate).raw);
  /** Holds only tunnels whose client has shown the password or the certificate. */
  const tunnels = new WeakMap<Duplex, HostPort>();
  const toHost = directForwarder(direct);

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const tunnel = tunnels.get(request.socket);
    if (!tunnel && !hasPassword(request))
      return void response.writeHead(407, { "proxy-authenticate": CHALLENGE }).end();
    const target = targetOf(request.url ?? "", tunnel);
    await (target.isPlain && direct.has(target) ? toHost : toGateway)(target, request, response);
  }

  async function open(request: IncomingMessage, client: Duplex, takesCertificate: boolean): Promise<void> {
    const address = parseAddress(request.url ?? "");
    const needsCertificate = !hasPassword(request);
    // A direct host's tunnel is not decrypted, so no certificate could be checked in it.
    if (needsCertificate && (!takesCertificate || !address || direct.has(address))) {
      const challenge = `Proxy-Authenticate: ${CHALLENGE}\r\n`;
      return void client.resume().end(closingResponse("407 Proxy Authentication Required", challenge));
    }
    if (!address) return void client.resume().end(closingResponse("400 Bad Request"));
    if (direct.has(address)) {
      const host = await direct.connect(address);
      client.write(ESTABLISHED);
      return void pipeline(client, host, client, () => {});
    }
    const secureContext = await authority.contextFor(address.host);
    client.write(ESTABLISHED);
    const accept = (inner: Duplex) => {
      tunnels.set(inner, address);
      passwordServer.emit("connection", inner);
      inner.resume();
    };
    const secured = { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] };
    client.once("data", (first: Buffer) => {
      client.pause().unshift(first);
      // Node's fetch tunnels plain HTTP too.
      if (!needsCertificate)
        return accept(first[0] === TLS_HANDSHAKE ? new TLSSocket(client, secured) : client);
      const inner = new TLSSocket(client, { ...secured, requestCert: true });
      inner.on("error", () => inner.destroy());
      inner.once("secure", () => (hasCertificate(inner) ? accept(inner) : inner.destroy()));
    });
  }

  const sockets = new Set<Socket>();
  async function listen({ takesCertificate }: { takesCertificate: boolean }): Promise<Server> {
    const onRequest = (request: IncomingMessage, response: ServerResponse) =>
      serve(request, response).catch((error) => sendRefusal(response, asRefusal(error)));
    // The gateway sets the time limits on uploads and on waits for an approval.
    const server = createServer({ requestTimeout: 0, keepAliveTimeout: 5 * MINUTE }, onRequest);
    server.on("checkContinue", onRequest);
    server.on("connect", (request, client, head) => {
      client.on("error", () => client.destroy()).unshift(head);
      open(request, client, takesCertificate).catch(() =>
        client.resume().end(closingResponse("502 Bad Gateway")),
      );
    });
    server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
    await once(server.listen(0, "127.0.0.1"), "listening");
    return server;
  }
  const passwordServer = await listen({ takesCertificate: false });
  const certificateServer = await listen({ takesCertificate: true });

  return {
    url: `http://${user}@127.0.0.1:${(passwordServer.address() as AddressInfo).port}`,
    certificatePort: (certificateServer.address() as AddressInfo).port,
    close() {
      passwordServer.close();
      certificateServer.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

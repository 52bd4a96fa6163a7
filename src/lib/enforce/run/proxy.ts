import { randomBytes, timingSafeEqual, X509Certificate } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { TLSSocket } from "node:tls";
import { Refusal } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import { asRefusal } from "../../protocol/api/problem.ts";
import { DEFAULT_PORTS, parseHostAndPort } from "../../protocol/model/host-and-port.ts";
import type { Accept } from "../sandbox/sandbox.ts";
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
  clientCertificate: string | undefined;
  /** Whether only the command can reach the proxy. Otherwise every account on the machine can. */
  isPrivate: boolean;
  direct: DirectHosts;
  tunnels: { has(address: HostPort): boolean; connect(address: HostPort): Promise<Duplex> };
  forward: Forwarder;
}

/**
 * The HTTP proxy of one run. It opens the command's tunnels, so that the gateway can judge each call.
 * No setting makes Java send a proxy's password, so a second port takes the run's client certificate instead.
 */
export function createProxy({
  authority,
  clientCertificate,
  isPrivate,
  direct,
  tunnels,
  forward,
}: ProxyOptions) {
  // A call through here has the agent's rights.
  const login = `outturn:${randomBytes(24).toString("hex")}`;
  const expected = Buffer.from(login);
  const isAllowed = ({ headers }: IncomingMessage) => {
    if (isPrivate) return true;
    const given = Buffer.from(headers["proxy-authorization"]?.replace(/^Basic +/i, "") ?? "", "base64");
    return given.length === expected.length && timingSafeEqual(given, expected);
  };
  // The handshake has proved that the client holds the certificate's key.
  const hasCertificate = (socket: TLSSocket) =>
    clientCertificate &&
    socket.getPeerX509Certificate()?.raw.equals(new X509Certificate(clientCertificate).raw);
  /** Where each connection leads that is no longer to the proxy itself. Its client has been let in. */
  const destinations = new WeakMap<Duplex, HostPort>();
  const takesCertificate = new WeakSet<Duplex>();
  const toHost = directForwarder(direct);
  const opaqueWayTo = (address: HostPort) => [direct, tunnels].find((way) => way.has(address));

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const destination = destinations.get(request.socket);
    if (!destination && !isAllowed(request))
      return void response.writeHead(407, { "proxy-authenticate": CHALLENGE }).end();
    const target = targetOf(request.url ?? "", destination);
    await (target.isPlain && direct.has(target) ? toHost : forward)(target, request, response);
  }

  /** Carries a client's connection to an address: as it is where that is allowed, and otherwise call by call. */
  async function connect(
    client: Duplex,
    address: HostPort,
    { greeting = "", needsCertificate = false } = {},
  ) {
    const opaque = await opaqueWayTo(address)?.connect(address);
    if (greeting) client.write(greeting);
    if (opaque) return void pipeline(client, opaque, client, () => {});
    const accept = (inner: Duplex) => {
      destinations.set(inner, address);
      server.emit("connection", inner);
      inner.resume();
    };
    client.once("data", async (first: Buffer) => {
      client.pause().unshift(first);
      // Node's fetch tunnels plain HTTP too.
      if (first[0] !== TLS_HANDSHAKE && !needsCertificate) return accept(client);
      const secureContext = await authority.contextFor(address.host).catch(() => undefined);
      if (!secureContext || client.destroyed) return void client.destroy();
      const secured = { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] };
      if (!needsCertificate) return accept(new TLSSocket(client, secured));
      const inner = new TLSSocket(client, { ...secured, requestCert: true });
      inner.on("error", () => inner.destroy());
      inner.once("secure", () => (hasCertificate(inner) ? accept(inner) : inner.destroy()));
    });
  }

  async function open(request: IncomingMessage, client: Duplex): Promise<void> {
    const address = parseAddress(request.url ?? "");
    const needsCertificate = !isAllowed(request);
    // An opaque connection is not decrypted, so no certificate could be checked in it.
    if (needsCertificate && (!takesCertificate.has(client) || !address || opaqueWayTo(address))) {
      const challenge = `Proxy-Authenticate: ${CHALLENGE}\r\n`;
      return void client.resume().end(closingResponse("407 Proxy Authentication Required", challenge));
    }
    if (!address) return void client.resume().end(closingResponse("400 Bad Request"));
    await connect(client, address, { greeting: ESTABLISHED, needsCertificate });
  }

  const onRequest = (request: IncomingMessage, response: ServerResponse) =>
    serve(request, response).catch((error) => sendRefusal(response, asRefusal(error)));
  // The gateway sets the limits on headers, on uploads and on waits for an approval.
  const limits = { requestTimeout: 0, keepAliveTimeout: 5 * MINUTE, maxHeaderSize: 128 * 1024 };
  const server = createServer(limits, onRequest).on("checkContinue", onRequest);
  server.on("connect", (request, client, head) => {
    client.on("error", () => client.destroy()).unshift(head);
    open(request, client).catch(() => client.resume().end(closingResponse("502 Bad Gateway")));
  });

  const sockets = new Set<Socket>();
  const tracking =
    (accept: Accept): Accept =>
    (socket) => {
      sockets.add(socket.on("error", () => socket.destroy()).once("close", () => sockets.delete(socket)));
      accept(socket);
    };

  return {
    login,
    accept: tracking((socket) => server.emit("connection", socket)),
    acceptWithCertificate: tracking(
      (socket) => takesCertificate.add(socket) && server.emit("connection", socket),
    ),
    /** For a port that stands for one address, whose clients do not know of a proxy. */
    acceptFor: (address: HostPort) =>
      tracking((socket) => void connect(socket, address).catch(() => socket.destroy())),
    close() {
      for (const socket of sockets) socket.destroy();
    },
  };
}

export type RunProxy = ReturnType<typeof createProxy>;

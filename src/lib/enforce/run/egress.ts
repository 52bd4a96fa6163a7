import { randomBytes } from "node:crypto";
import { ApiClient } from "../../client/api-client.ts";
import { openGatewayTunnel } from "../../client/tunnel.ts";
import { portOf } from "../../net/proxy.ts";
import type { HostAndPort } from "../../protocol/model/host-and-port.ts";
import { isLoopbackHost } from "../../protocol/model/loopback.ts";
import { TOKEN_START } from "../../protocol/model/names.ts";
import { globMatches } from "../../skills/glob.ts";
import { refreshingSignIn } from "../agents/refresh.ts";
import type { SignIn } from "../agents/sign-in.ts";
import { hostLoopbackPorts } from "../sandbox/host-ports.ts";
import type { Network } from "../sandbox/sandbox.ts";
import type { CertificateAuthority, ClientIdentity } from "./certificate-authority.ts";
import { DirectHosts, type HostPort } from "./direct-hosts.ts";
import type { RunSettings } from "./environment.ts";
import { type Forwarder, gatewayForwarders } from "./forwarders.ts";
import { createProxy, type RunProxy } from "./proxy.ts";
import type { RunSession } from "./session.ts";

const LOOPBACK_NAMES = "localhost,127.0.0.1,::1";
const MAX_REFUSED_HOSTS = 5;
const HELD_AFTER_MS = 1000;

export interface EgressOptions {
  gateway: ApiClient;
  session: RunSession;
  network: Network;
  authority: CertificateAuthority;
  identity: ClientIdentity | undefined;
  direct: HostAndPort[];
  signIn?: SignIn | undefined;
  /** Set for a sandbox, which must not reach these ports of the plane. */
  planePorts?: ReadonlySet<number>;
  /** Told once of a host with no rule whose call is being held. */
  onWaiting?: ((host: string) => void) | undefined;
}

export interface Egress {
  settings: Omit<RunSettings, "inherited" | "canSee" | "placeholders">;
  /** Why calls were refused: once for each host that has no rule, and for the last of the others. */
  refusals(): string[];
  opensPort(port: number): boolean;
  close(): void;
}

const isSame = (one: HostPort, other: HostPort): boolean =>
  one.host === other.host && one.port === other.port;

/** Opens a port inside for each address that a client would dial without asking a proxy. */
async function listenFor(network: Network, proxy: RunProxy, addresses: HostPort[]): Promise<void> {
  for (const { host, port } of addresses)
    await network.listen(
      proxy.acceptFor({ host, port }),
      isLoopbackHost(host) ? { port } : { port, name: host },
    );
}

/** A direct loopback host with no port stands for the ports that are open at the start. */
const directAddresses = (direct: HostAndPort[]): HostPort[] =>
  direct.flatMap(({ host, port }) =>
    (port ? [port] : isLoopbackHost(host) ? hostLoopbackPorts() : []).map((each) => ({ host, port: each })),
  );

/** The command's ways out: the proxy, and in a sandbox the gateway's address and the ports that have rules. */
export async function openEgress(options: EgressOptions): Promise<Egress> {
  const { gateway, session, network, authority, identity, planePorts } = options;
  const { url, caFile } = gateway.connection;
  const gatewayAddress = { host: new URL(url).hostname, port: portOf(new URL(url)) };
  const isConfined = planePorts !== undefined;
  // It looks like a token, so that the gateway refuses it in a URL and hides it in the audit log.
  const placeholder = isConfined
    ? `${TOKEN_START}placeholder.${randomBytes(24).toString("base64url")}`
    : await session.token();
  const direct = new DirectHosts(
    isConfined ? options.direct : [gatewayAddress, ...options.direct],
    planePorts,
  );

  const refusedHosts = new Set<string>();
  let lastRefusal: string | undefined;
  const onRefusal = (code: string, reason: string) => {
    if (code !== "egress_denied") lastRefusal = reason;
    else if (refusedHosts.size < MAX_REFUSED_HOSTS) refusedHosts.add(reason);
  };
  const token = () => session.token();
  const [{ toHost, toGateway }, { items: rules }] = await Promise.all([
    gatewayForwarders({ url, caFile, placeholder, pausesOnFreeze: isConfined, token, onRefusal }),
    new ApiClient({ url, caFile, token: await token() }).call("GET /turn/routes"),
  ]);
  const seenHosts = new Set<string>();
  const forward: Forwarder = (target, request, response) => {
    if (isSame(target, gatewayAddress)) return toGateway(target, request, response);
    const sending = toHost(target, request, response);
    const { host } = target;
    if (seenHosts.has(host) || rules.some((rule) => globMatches(rule.host, host))) return sending;
    seenHosts.add(host);
    const timer = setTimeout(() => options.onWaiting?.(host), HELD_AFTER_MS);
    return sending.finally(() => clearTimeout(timer));
  };
  const proxy = createProxy({
    authority,
    clientCertificate: identity?.certificate,
    isPrivate: network.isPrivate,
    direct,
    tunnels: {
      has: (address) => rules.some((rule) => rule.tunnel && isSame(rule, address)),
      connect: async (address) =>
        openGatewayTunnel({ url, caFile, token: await token() }, address).catch((error) => {
          onRefusal(error.code, error.message);
          throw error;
        }),
    },
    forward: refreshingSignIn(options.signIn, { url, caFile, token }, forward),
  });

  const proxyPort = await network.listen(proxy.accept);
  const certificatePort = network.isPrivate ? proxyPort : await network.listen(proxy.acceptWithCertificate);
  // On its own port where that can be, so that the links in its replies lead back to it.
  const ownPort = isLoopbackHost(gatewayAddress.host) ? gatewayAddress : undefined;
  const gatewayPort = isConfined && (await network.listen(proxy.acceptFor(gatewayAddress), ownPort));
  if (network.isPrivate) {
    const reachable = directAddresses(options.direct).filter(
      ({ host, port }) => !isLoopbackHost(host) || !planePorts?.has(port),
    );
    await listenFor(network, proxy, [
      ...rules.filter(({ host, tunnel }) => tunnel || isLoopbackHost(host)),
      ...reachable,
    ]);
  }

  const confinedNoProxy = network.isPrivate ? LOOPBACK_NAMES : `127.0.0.1:${gatewayPort}`;
  return {
    settings: {
      caCertificate: authority.certificate,
      planeCaFile: caFile,
      identity,
      gatewayUrl: isConfined ? `http://127.0.0.1:${gatewayPort}` : url,
      placeholder,
      proxyUrl: `http://${proxy.login}@127.0.0.1:${proxyPort}`,
      certificatePort,
      noProxy: isConfined ? confinedNoProxy : direct.noProxy,
    },
    opensPort: (port) =>
      [...rules, ...directAddresses(options.direct)].some((address) => address.port === port),
    refusals: () => [...refusedHosts, ...(lastRefusal ? [lastRefusal] : [])],
    close() {
      network.close();
      proxy.close();
    },
  };
}

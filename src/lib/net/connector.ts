import { once } from "node:events";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import { Refusal } from "../base/errors.ts";
import { isLoopback } from "./addresses.ts";
import { settle, startTls } from "./dial.ts";
import { upstreamFailure } from "./failure.ts";
import { describeProxy, type Environment, portOf, proxyFor, withoutBrackets } from "./proxy.ts";
import { trustedCertificates } from "./trust.ts";
import { openTunnel, TunnelError } from "./tunnel.ts";
import { type Destination, type VetOptions, vettedAddresses } from "./vet.ts";

/** Starts a TCP connection, as `net.connect` does. `address` is a vetted one, or the proxy's host. */
export type Dialler = (address: string, port: number) => Socket;

export interface ConnectorOptions extends VetOptions {
  dialler?: Dialler | undefined;
  /** A PEM file of authorities to trust besides the usual ones. */
  caFile?: string | undefined;
  /** Where the proxy settings are read. */
  env?: Environment | undefined;
}

/** How long one address may take while others wait their turn. */
const ATTEMPT_TIMEOUT_MS = 2500;
const MAX_ATTEMPTS = 4;

const systemDialler: Dialler = (host, port) => connectTcp({ host, port });

export const originOf = ({ host, port, tls }: Destination): URL =>
  new URL(`${tls ? "https" : "http"}://${host}:${port}`);

/** Opens connections that go to a vetted address and, over TLS, to the holder of the name. */
export class Connector {
  readonly #options: ConnectorOptions;
  readonly #timeoutMs: number;
  readonly #trust: SecureContext;
  readonly #underWay = new Set<AbortController>();

  constructor(options: ConnectorOptions, timeoutMs: number) {
    this.#options = options;
    this.#timeoutMs = timeoutMs;
    const ca = trustedCertificates(options.caFile);
    this.#trust = createSecureContext(ca && { ca });
  }

  async connect(destination: Destination): Promise<Socket> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), this.#timeoutMs);
    this.#underWay.add(deadline);
    let route = "";
    try {
      const addresses = await Promise.race([
        vettedAddresses(destination, this.#options),
        once(deadline.signal, "abort").then(() => Promise.reject(deadline.signal.reason)),
      ]);
      const proxy = addresses.every(isLoopback)
        ? undefined
        : proxyFor(originOf(destination), this.#options.env);
      if (proxy) route = ` through the proxy ${describeProxy(proxy)}`;
      const socket = await this.#reachAny(addresses, destination.port, proxy, deadline.signal);
      return destination.tls ? await this.#secure(socket, destination.host, deadline.signal) : socket;
    } catch (error) {
      const peer = `${destination.host}:${destination.port}${route}`;
      if (!deadline.signal.aborted) throw upstreamFailure(error, peer);
      throw new Refusal("upstream_timeout", `No connection to ${peer} within ${this.#timeoutMs / 1000} s.`);
    } finally {
      clearTimeout(timer);
      this.#underWay.delete(deadline);
    }
  }

  /** Gives up on connections that are still being opened. */
  close(): void {
    for (const deadline of this.#underWay) deadline.abort();
  }

  async #reachAny(addresses: readonly string[], port: number, proxy: URL | undefined, deadline: AbortSignal) {
    const attempts = alternatingFamilies(addresses).slice(0, MAX_ATTEMPTS);
    let failure: unknown;
    for (const [index, address] of attempts.entries()) {
      deadline.throwIfAborted();
      const isLast = index === attempts.length - 1;
      const signal = isLast ? deadline : AbortSignal.any([deadline, AbortSignal.timeout(ATTEMPT_TIMEOUT_MS)]);
      try {
        return await (proxy ? this.#tunnel(proxy, address, port, signal) : this.#dial(address, port, signal));
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }

  async #dial(address: string, port: number, signal: AbortSignal): Promise<Socket> {
    const socket = (this.#options.dialler ?? systemDialler)(address, port);
    await settle(socket, once(socket, "connect", { signal }));
    return socket.setNoDelay(true).setKeepAlive(true, 60_000);
  }

  async #tunnel(proxy: URL, address: string, port: number, signal: AbortSignal): Promise<Socket> {
    const plain = await this.#dial(withoutBrackets(proxy.hostname), portOf(proxy), signal);
    const socket = proxy.protocol === "https:" ? await this.#secure(plain, proxy.hostname, signal) : plain;
    return settle(socket, openTunnel(socket, proxy, address, port, signal)).catch((error) => {
      throw error instanceof TunnelError ? tunnelRefusal(proxy, error) : error;
    });
  }

  #secure(plain: Socket, name: string, signal: AbortSignal): Promise<Socket> {
    const options = {
      host: withoutBrackets(name),
      secureContext: this.#trust,
      // Set explicitly, or NODE_TLS_REJECT_UNAUTHORIZED=0 would switch it off.
      rejectUnauthorized: true,
      ALPNProtocols: ["http/1.1"],
    };
    return startTls(plain, options, signal);
  }
}

function tunnelRefusal(proxy: URL, { statusCode }: TunnelError): Refusal {
  const advice =
    statusCode === 407
      ? "Check the user name and password in HTTPS_PROXY or HTTP_PROXY."
      : "It must allow CONNECT to an IP address; or list the host in NO_PROXY.";
  return new Refusal(
    "upstream_failed",
    `The proxy ${describeProxy(proxy)} refused a tunnel (${statusCode}). ${advice}`,
  );
}

/** So that a network with broken IPv6 costs one attempt. */
function alternatingFamilies(addresses: readonly string[]): string[] {
  const family = isIP(addresses[0] ?? "");
  const preferred = addresses.filter((address) => isIP(address) === family);
  const others = addresses.filter((address) => isIP(address) !== family);
  return addresses.flatMap((_, index) => [preferred[index] ?? [], others[index] ?? []].flat());
}

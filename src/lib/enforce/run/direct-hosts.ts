import type { Socket } from "node:net";
import { Refusal } from "../../base/errors.ts";
import { dial } from "../../net/dial.ts";
import { exempts, proxyFor, withoutBrackets } from "../../net/proxy.ts";
import { type HostAndPort, parseHostAndPort } from "../../protocol/model/host-and-port.ts";
import { isLoopbackHost } from "../../protocol/model/loopback.ts";

export interface HostPort {
  host: string;
  port: number;
}

const proxyTo = (authority: string) => proxyFor(new URL(`https://${authority}`));

export const parseDirectHost = (given: string): HostAndPort => {
  const address = parseHostAndPort(given.trim());
  if (address) return address;
  throw new Refusal(
    "invalid_input",
    "--direct takes HOST or HOST:PORT, with no scheme, path or wildcard. A name covers its subdomains.",
  );
};

/** The hosts that the command reaches unchecked, as it would without `run`. */
export class DirectHosts {
  readonly #entries: string[];
  readonly #closedPorts: ReadonlySet<number>;

  /** `closedPorts` are ports of this machine that stay out of reach, whatever was named. */
  constructor(named: HostAndPort[], closedPorts: ReadonlySet<number> = new Set()) {
    this.#entries = named.map(({ host, port }) => (port ? `${host}:${port}` : host));
    this.#closedPorts = closedPorts;
  }

  /** The hosts that need no proxy at all. Clients differ in how they read NO_PROXY, so `has` still decides. */
  get noProxy(): string {
    return this.#entries.filter((entry) => !proxyTo(entry)).join(",");
  }

  has({ host, port }: HostPort): boolean {
    return this.#entries.some((entry) => exempts(entry, withoutBrackets(host), port));
  }

  /** Through the proxy that `run` itself was given, if any. */
  async connect({ host, port }: HostPort): Promise<Socket> {
    const socket = await dial(withoutBrackets(host), port, proxyTo(`${host}:${port}`));
    // Judged by where the connection leads, because any name can stand for this machine.
    const { remoteAddress = "", localAddress } = socket;
    if (!this.#closedPorts.has(port) || !(remoteAddress === localAddress || isLoopbackHost(remoteAddress)))
      return socket;
    socket.destroy();
    throw new Refusal("address_denied", "that port is the plane's or its database's");
  }
}

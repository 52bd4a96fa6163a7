import type { Socket } from "node:net";
import { Refusal } from "../../base/errors.ts";
import { dial } from "../../net/dial.ts";
import { exempts, portOf, proxyFor, withoutBrackets } from "../../net/proxy.ts";
import { parseHostAndPort } from "../../protocol/model/host-and-port.ts";

export interface HostPort {
  host: string;
  port: number;
}

const proxyTo = (authority: string) => proxyFor(new URL(`https://${authority}`));

/** The hosts that the command reaches as it would without `run`: the gateway itself, and any that were named. */
export class DirectHosts {
  readonly #named: string[];
  readonly #gateway: URL;

  constructor(named: string[], gatewayUrl: string) {
    this.#gateway = new URL(gatewayUrl);
    this.#named = named.map((given) => {
      const address = parseHostAndPort(given.trim());
      if (address) return address.port ? `${address.host}:${address.port}` : address.host;
      throw new Refusal(
        "invalid_input",
        "--direct takes HOST or HOST:PORT, with no scheme, path or wildcard. A name covers its subdomains.",
      );
    });
  }

  /** The hosts that need no proxy at all. Clients differ in how they read NO_PROXY, so `has` still decides. */
  get noProxy(): string {
    const gateway = `${this.#gateway.hostname}:${portOf(this.#gateway)}`;
    return [gateway, ...this.#named].filter((entry) => !proxyTo(entry)).join(",");
  }

  has({ host, port }: HostPort): boolean {
    const isGateway = host === this.#gateway.hostname && port === portOf(this.#gateway);
    return isGateway || this.#named.some((entry) => exempts(entry, withoutBrackets(host), port));
  }

  /** Through the proxy that `run` itself was given, if any. */
  async connect({ host, port }: HostPort): Promise<Socket> {
    return dial(withoutBrackets(host), port, proxyTo(`${host}:${port}`));
  }
}

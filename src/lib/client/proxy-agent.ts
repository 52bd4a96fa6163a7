import { Agent, type RequestOptions } from "node:https";
import type { Duplex } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import { dial, startTls } from "../net/dial.ts";

/** Reaches a plane through a proxy. Node's own `proxyEnv` cannot be told which authorities to trust for the proxy. */
export class ProxyAgent extends Agent {
  readonly #proxy: URL;
  readonly #trust: ConnectionOptions;

  constructor(proxy: URL, trust: ConnectionOptions) {
    super();
    this.#proxy = proxy;
    this.#trust = trust;
  }

  override createConnection(
    options: RequestOptions,
    done: (error: Error | null, socket?: Duplex) => void,
  ): undefined {
    const host = options.host ?? "localhost";
    dial(host, Number(options.port), this.#proxy, this.#trust)
      .then((tunnel) => startTls(tunnel, { ...this.#trust, host }))
      .then((socket) => done(null, socket), done);
  }
}

import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import type { Accept, Network } from "./sandbox.ts";

/** Ports on this machine's own loopback, for a command that shares it. */
export class HostNetwork implements Network {
  readonly isPrivate = false;
  readonly ports: number[] = [];
  readonly #servers: Server[] = [];

  async listen(accept: Accept): Promise<number> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, accept);
    this.#servers.push(server);
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address() as AddressInfo;
    this.ports.push(port);
    return port;
  }

  close(): void {
    for (const server of this.#servers) server.close();
  }
}

import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { LRUCache } from "lru-cache";
import { Pool } from "undici";
import { Refusal } from "../base/errors.ts";
import { canonicalHost } from "../protocol/model/hosts.ts";
import { Connector, type ConnectorOptions, originOf } from "./connector.ts";
import { type PendingRequest, type Reply, ReplyHandler } from "./reply.ts";
import type { Destination } from "./vet.ts";

type RequestHeaders = Record<string, string | string[] | undefined>;

export interface OutboundRequest extends Destination {
  method: string;
  /** With its query. It is sent exactly as given. */
  path: string;
  /** With no hop-by-hop headers. `Host` always comes from the destination. */
  headers?: RequestHeaders | undefined;
  body?: Buffer | string | Readable | undefined;
  /** Ends the call at any stage, which then fails with the signal's reason. */
  signal?: AbortSignal | undefined;
}

// A model may think for minutes before its first byte, and between two events.
const TIMEOUTS = { connectMs: 10_000, headersMs: 600_000, idleMs: 600_000 };
const MAX_POOLS = 256;

export interface OutboundOptions extends ConnectorOptions {
  timeouts?: Partial<typeof TIMEOUTS> | undefined;
}

/** The plane's one way to call out. It follows no redirect, retries nothing and decodes nothing. */
export class Outbound {
  readonly #timeouts: typeof TIMEOUTS;
  readonly #connector: Connector;
  readonly #retiring = new Set<Pool>();
  readonly #pools = new LRUCache<string, Pool>({ max: MAX_POOLS, dispose: (pool) => this.#retire(pool) });
  #closed = false;

  constructor(options: OutboundOptions = {}) {
    this.#timeouts = { ...TIMEOUTS, ...options.timeouts };
    this.#connector = new Connector(options, this.#timeouts.connectMs);
  }

  /** Resolves when the reply's headers are in. Fails with a Refusal, or with the signal's reason. */
  async request(request: OutboundRequest): Promise<Reply> {
    return await this.start(request).started;
  }

  /** The same, for a caller that ends its calls itself: a signal costs more than a small call's checks. */
  start(request: OutboundRequest): PendingRequest {
    const { method, path, headers = {}, body = null, signal } = request;
    signal?.throwIfAborted();
    // Either would let the other end choose a destination that nobody checked.
    if (!path.startsWith("/") || method.toUpperCase() === "CONNECT") {
      throw new Refusal("invalid_input", "A call needs a path that starts with /, and cannot be a CONNECT.");
    }
    const pool = this.#poolFor(request);
    const exchange = new ReplyHandler(`${request.host}:${request.port}`, signal);
    pool.dispatch({ method, path, headers: withoutHost(headers), body }, exchange);
    return exchange;
  }

  /** A bare TCP connection to a vetted address, for a tunnel. The caller closes it. */
  connect(destination: Destination): Promise<Socket> {
    return this.#connector.connect({ ...destination, tls: false });
  }

  /** Ends every call and connection at once. */
  async close(): Promise<void> {
    this.#closed = true;
    const closing = [...this.#pools.values(), ...this.#retiring].map((pool) => pool.destroy());
    this.#connector.close();
    await Promise.all(closing);
  }

  #poolFor({ host, port, tls, internal }: Destination): Pool {
    if (this.#closed) throw new Refusal("unavailable", "The plane is shutting down.");
    // `internal` is in the key, since a connection was vetted only for the rule that opened it.
    const key = `${internal} ${tls} ${port} ${host}`;
    const known = this.#pools.get(key);
    if (known) return known;

    const destination = checked({ host, port, tls, internal });
    const pool = new Pool(originOf(destination), {
      // The connector speaks only HTTP/1.1. Hoping for HTTP/2, undici would queue calls behind one handshake.
      allowH2: false,
      // As much as curl takes.
      maxHeaderSize: 300 * 1024,
      headersTimeout: this.#timeouts.headersMs,
      bodyTimeout: this.#timeouts.idleMs,
      connect: (_options, done) =>
        this.#connector.connect(destination).then(
          (socket) => done(null, socket),
          (error) => done(error, null),
        ),
    });
    this.#pools.set(key, pool);
    return pool;
  }

  /** A pool that is pushed out finishes the calls it has. */
  #retire(pool: Pool): void {
    const forget = () => this.#retiring.delete(pool);
    this.#retiring.add(pool);
    pool.close().then(forget, forget);
  }
}

function checked(destination: Destination): Destination {
  const { port, tls, internal } = destination;
  const host = canonicalHost(destination.host);
  if (host === undefined || !Number.isInteger(port) || port < 1 || port > 65535) {
    throw new Refusal("invalid_input", "A call needs a host name or address, and a port from 1 to 65535.");
  }
  if (!tls && !internal) {
    throw new Refusal(
      "address_denied",
      `Plain HTTP is only for a host marked internal. Call ${host} over HTTPS.`,
    );
  }
  return { host, port, tls, internal };
}

function withoutHost(headers: RequestHeaders): RequestHeaders {
  const isHost = (name: string) => name.length === 4 && name.toLowerCase() === "host";
  if (!Object.keys(headers).some(isHost)) return headers;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isHost(name)));
}

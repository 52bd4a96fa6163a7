import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { SECOND } from "../base/time.ts";
import type { Role } from "../files/plane-config.ts";
import { type Claims, callerKeyOf } from "../plane/auth/token-signer.ts";
import type { OnLimit } from "../plane/plane.ts";

const MAX_CONNECTIONS = 8192;

/** For the database, worker threads and files. */
const RESERVED_DESCRIPTORS = 128;

/** What part of the rest each port may take. A call through the gateway also needs a socket to its host. */
const PART_OF_DESCRIPTORS = { api: 0.15, gateway: 0.42 };

/** This many connections, or an eighth of the port, may always wait to show a token, so that a newcomer is not the next to be closed. */
const NEWCOMERS = 16;

/** How long a port counts as used up after it last had no room to make. */
const USED_UP_MS = 10 * SECOND;

const NO_TOKEN = "";

/** How many files this process may have open. Node has already raised that as far as it can. */
export function descriptorLimit(): number {
  // Otherwise the report looks up the name of every socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const { userLimits } = process.report.getReport() as { userLimits?: { open_files: { soft: unknown } } };
  return Number(userLimits?.open_files.soft) || Number.POSITIVE_INFINITY;
}

export function maxConnections(role: Role, descriptors: number): number {
  const part = Math.floor((descriptors - RESERVED_DESCRIPTORS) * PART_OF_DESCRIPTORS[role]);
  return Math.min(Math.max(part, 2 * NEWCOMERS), MAX_CONNECTIONS);
}

interface Connection {
  socket: Socket;
  peer: string;
  /** Whose token came on it last. */
  claims?: Claims;
  holder: string;
  /** Its latest reply. A tunnel has none. */
  response?: ServerResponse | undefined;
}

/** With TLS, a request's socket is not the one that was accepted, but it has the same ends. */
const peerOf = ({ remoteAddress, remotePort, localAddress }: Socket) =>
  `${remoteAddress} ${remotePort} ${localAddress}`;

/**
 * Bounds one port's connections. A full port still takes a new one, which may bring a freeze, and closes another:
 * one that has shown no token, or else one of whoever holds the most.
 */
export class Connections {
  readonly role: Role;
  readonly max: number;
  readonly #onLimit: OnLimit;
  readonly #byPeer = new Map<string, Connection>();
  /** Each set is in the order of arrival. */
  readonly #byHolder = new Map<string, Set<Connection>>();
  #usedUpAt = Number.NEGATIVE_INFINITY;

  constructor(role: Role, max: number, onLimit: OnLimit) {
    [this.role, this.max, this.#onLimit] = [role, max, onLimit];
  }

  get open(): number {
    return this.#byPeer.size;
  }

  /** Whether callers who are each within their share have filled the port. */
  get isUsedUp(): boolean {
    return this.open >= this.max - NEWCOMERS && performance.now() - this.#usedUpAt < USED_UP_MS;
  }

  watch(server: Server): void {
    server.on("connection", (socket: Socket) => {
      if (socket.remoteAddress === undefined) socket.destroy();
      if (socket.destroyed) return;
      if (this.open >= this.max) this.#makeRoom();
      const connection = { socket, peer: peerOf(socket), holder: NO_TOKEN };
      this.#add(connection);
      socket.once("close", () => this.#remove(connection));
    });
  }

  /** Notes that a request came with a token of this plane. */
  identify({ socket }: IncomingMessage, claims: Claims, response?: ServerResponse): void {
    const connection = this.#byPeer.get(peerOf(socket));
    if (!connection) return;
    connection.response = response;
    if (connection.claims === claims) return;
    this.#remove(connection);
    this.#add(Object.assign(connection, { claims, holder: callerKeyOf(claims) }));
  }

  #add(connection: Connection): void {
    this.#byPeer.set(connection.peer, connection);
    this.#byHolder.getOrInsertComputed(connection.holder, () => new Set()).add(connection);
  }

  #remove(connection: Connection): void {
    if (this.#byPeer.get(connection.peer) === connection) this.#byPeer.delete(connection.peer);
    const held = this.#byHolder.get(connection.holder);
    if (held?.delete(connection) && held.size === 0) this.#byHolder.delete(connection.holder);
  }

  #makeRoom(): void {
    const connection = this.#leastNeeded();
    if (!connection) return;
    this.#onLimit(`${this.role}_connections`, connection.claims);
    this.#remove(connection);
    connection.socket.destroy();
  }

  #leastNeeded(): Connection | undefined {
    const strangers = this.#byHolder.get(NO_TOKEN) ?? new Set();
    const [oldestStranger] = strangers;
    if (strangers.size >= Math.max(NEWCOMERS, this.max / 8)) return oldestStranger;
    const idle = this.#byPeer.values().find(({ response }) => response?.writableFinished);
    if (idle) return idle;
    const most = this.#byHolder.values().reduce((one, other) => (other.size > one.size ? other : one));
    if (most.size <= this.max / 4) this.#usedUpAt = performance.now();
    // The newest has done the least work.
    return [...most].at(-1);
  }
}

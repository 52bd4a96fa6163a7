// Every Node program under `outturn run` loads this first. NODE_USE_ENV_PROXY would not do: it misses
// the agents that libraries make for themselves, and Node 20 does not read it.
//
// The program may run on Node 20, or under `--permission`, which lets it read no file beside this one.
// So this is built as one file, and neither it nor its imports may use what Node 20 lacks.
import { ClientRequest, Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { dial, finishHandshake, startTls } from "../../net/dial.ts";
import { exempts, portOf, withoutBrackets } from "../../net/proxy.ts";

const UNDICI_FILE = import.meta.url.endsWith(".ts") ? "./preload-undici.ts" : "./run-undici.cjs";

type Callback = (error: Error | null, socket?: Socket) => void;

interface AgentOptions {
  host?: string;
  port?: number | string;
  socket?: Socket;
  socketPath?: string;
  timeout?: number;
  proxyEnv?: NodeJS.ProcessEnv;
}

interface Agent {
  createConnection(options: AgentOptions, done?: Callback): Socket | undefined;
}

/** The proxy for a host, or undefined for one that is reached directly. */
type Router = (host: string, port: number) => URL | undefined;

function routerFor(proxy: URL): Router {
  const direct = [`${proxy.hostname}:${portOf(proxy)}`, ...(process.env.NO_PROXY?.match(/[^\s,]+/g) ?? [])];
  return (host, port) => (direct.some((entry) => exempts(entry, host, port)) ? undefined : proxy);
}

/** Whether Node sends this agent's requests to a proxy itself. A Node without the flag ignores `proxyEnv`. */
const hasOwnProxy = ({ proxyEnv }: AgentOptions, scheme: string): boolean =>
  Boolean(proxyEnv?.[`${scheme}_proxy`] || proxyEnv?.[`${scheme.toUpperCase()}_PROXY`]) &&
  process.allowedNodeEnvironmentFlags.has("--use-env-proxy");

/** On the prototype, since many libraries make an agent of their own to keep connections alive. */
function tunnelAgents(prototype: object, scheme: "http" | "https", route: Router): void {
  const agents = prototype as Agent;
  const connect = agents.createConnection;
  agents.createConnection = function (...args) {
    const [options, done] = args;
    if (typeof done !== "function" || options.socket || options.socketPath || hasOwnProxy(options, scheme))
      return connect.apply(this, args);
    const [host, port] = [options.host?.toLowerCase() ?? "localhost", Number(options.port)];
    const proxy = route(host, port);
    if (!proxy) return connect.apply(this, args);
    dial(host, port, proxy)
      .then((tunnel) => (scheme === "https" ? startTls(tunnel, { ...options, host, port }) : tunnel))
      .then((socket) => done(null, socket.setTimeout(options.timeout ?? 0)), done);
    return undefined;
  };
}

/**
 * Libraries that open their own tunnel, such as axios and https-proxy-agent, hand a request its socket in
 * mid-handshake. Node 26 drops it if the proxy has answered already, as one on loopback often has.
 */
function awaitHandshakes(): void {
  const requests = ClientRequest.prototype as {
    onSocket(socket?: Socket & { secureConnecting?: boolean }, error?: Error): void;
  };
  const { onSocket } = requests;
  requests.onSocket = function (socket, error) {
    if (error || !socket?.secureConnecting || socket.connecting) return onSocket.call(this, socket, error);
    finishHandshake(socket).then(
      () => onSocket.call(this, socket),
      (failure) => onSocket.call(this, undefined, failure),
    );
  };
}

// Every copy of undici finds its dispatcher here: up to version 7 under the first key, then under the second.
const DISPATCHER_V1 = Symbol.for("undici.globalDispatcher.1");
const DISPATCHER_V2 = Symbol.for("undici.globalDispatcher.2");

/** Replaces the dispatcher of Node's `fetch` with one of the same class, which Node does not export. */
function tunnelFetch(route: Router): void {
  // Reading `Response` makes Node load its undici, which needs WebAssembly. A flag can turn either off.
  if (!("WebAssembly" in globalThis) || !globalThis.Response) return;
  const [v1, v2] = [DISPATCHER_V1, DISPATCHER_V2].map((key) => Reflect.get(globalThis, key));
  const options = {
    // A write may wait for a person for longer than undici would wait for its headers.
    headersTimeout: 0,
    connect(origin: URL, done: Callback) {
      const [host, port] = [withoutBrackets(origin.hostname), portOf(origin)];
      dial(host, port, route(host, port))
        .then((socket) =>
          origin.protocol === "https:" ? startTls(socket, { host, ALPNProtocols: ["http/1.1"] }) : socket,
        )
        .then((socket) => done(null, socket), done);
    },
  };
  const dispatcher = new (v2 ?? v1).constructor(options);
  // From undici 8 the first key holds an adapter around the dispatcher.
  Reflect.set(globalThis, DISPATCHER_V1, v2 && v1 !== v2 ? new v1.constructor(dispatcher) : dispatcher);
  Reflect.set(globalThis, DISPATCHER_V2, v2 ? dispatcher : bundledDispatcher(options));
}

/**
 * For a program that brings undici 8 to an older Node. Finding no dispatcher of its own version, it would
 * replace both with one that knows no proxy. Ours is large, so it is loaded only when it is used.
 */
function bundledDispatcher(options: object): object {
  let dispatcher: object | undefined;
  return new Proxy(
    {},
    {
      get(_, name) {
        dispatcher ??= createRequire(import.meta.url)(UNDICI_FILE).createDispatcher(options) as object;
        const member = Reflect.get(dispatcher, name);
        return typeof member === "function" ? member.bind(dispatcher) : member;
      },
    },
  );
}

const { HTTPS_PROXY = "" } = process.env;
if (URL.canParse(HTTPS_PROXY)) {
  const route = routerFor(new URL(HTTPS_PROXY));
  tunnelAgents(HttpAgent.prototype, "http", route);
  tunnelAgents(HttpsAgent.prototype, "https", route);
  awaitHandshakes();
  tunnelFetch(route);
}

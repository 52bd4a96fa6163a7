import {
  type Agent,
  Agent as HttpAgent,
  request as httpRequest,
  type IncomingMessage,
  type RequestOptions,
} from "node:http";
import { addAbortSignal } from "node:stream";
import { messageOf, Refusal, systemCodeOf } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { describeProxy, proxyFor } from "../net/proxy.ts";
import { isLoopbackHost } from "../protocol/model/loopback.ts";

export interface SendOptions {
  method: string;
  headers: Record<string, string>;
  body?: string | undefined;
  /** How long the plane may stay silent. */
  timeoutMs: number;
  caFile?: string | undefined;
  signal?: AbortSignal | undefined;
  /** A time limit on the whole reply, which also ends one that arrives slowly. */
  deadline?: { at: number; refusal(): Refusal } | undefined;
}

/** The clock of a deadline. `performance` takes a millisecond to load. */
export const uptimeMs = (): number => process.uptime() * SECOND;

/** A plane's address, with no final slash. Tokens never cross a network in the clear. */
export function planeAddress(text: string): string {
  const url = URL.parse(text.trim());
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new Refusal("invalid_input", "A plane's address is a URL such as https://outturn.example.com.");
  }
  if (url.protocol === "http:" && !isLoopbackHost(url.hostname)) {
    throw new Refusal("invalid_input", `A plane on another machine needs TLS. Use https://${url.host}.`);
  }
  return `${url.origin}${url.pathname}`.replace(/\/+$/, "");
}

/** Node's own client starts in a fraction of undici's time, which `freeze` cannot spare. */
export async function send(url: URL, sendOptions: SendOptions): Promise<IncomingMessage> {
  const { method, headers, body, timeoutMs, deadline } = sendOptions;
  const { signal } = sendOptions;
  const { request, options } = await transportFor(url, sendOptions.caFile);
  const isRepeatable = method === "GET";
  if (!isRepeatable) await dropClosedConnections();
  let isSent = false;
  const answer = await new Promise<IncomingMessage | undefined>((resolve, reject) => {
    const timeoutError = () => new Error(`it was silent for ${timeoutMs / SECOND} seconds`);
    let reply: IncomingMessage | undefined;
    const outgoing = request(
      url,
      { method, headers, timeout: deadline ? undefined : timeoutMs, ...options },
      (incoming) => {
        reply = incoming;
        resolve(incoming);
      },
    );
    if (signal) addAbortSignal(signal, outgoing);
    const abort = (cause: Error) => {
      reject(cause);
      (reply ?? outgoing).destroy(cause);
    };
    if (deadline) {
      const timer = setTimeout(() => abort(deadline.refusal()), Math.max(0, deadline.at - uptimeMs()));
      outgoing.on("close", () => clearTimeout(timer));
    } else outgoing.on("timeout", () => abort(timeoutError()));
    outgoing.on("finish", () => (isSent = true));
    outgoing.end(body).on("error", (error) => {
      const wasStale = outgoing.reusedSocket && !reply && systemCodeOf(error) === "ECONNRESET";
      return wasStale && isRepeatable ? resolve(undefined) : reject(error);
    });
  }).catch(async (error) => {
    if (signal?.aborted) throw error;
    throw isSent && !isRepeatable ? unansweredError(url, error) : await unreachableError(url, error);
  });
  return answer ?? send(url, sendOptions);
}

/**
 * The plane may have closed an idle connection while this process was busy unlocking a key. A whole turn
 * of the event loop lets Node notice, so that a request that cannot be repeated is not sent on it.
 */
const dropClosedConnections = (): Promise<void> =>
  new Promise((resolve) => setImmediate(() => setImmediate(resolve)));

/** For a request that was sent and got no whole answer. Repeating it could carry it out twice. */
export function unansweredError(url: URL, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return new Refusal(
    "unreachable",
    `The request was sent to the plane at ${url.origin}, but no whole answer came: ${messageOf(error)}. ` +
      "If it was a change, it may have been made, so check with `outturn audit list` before you repeat it.",
  );
}

// Not Node's global agents: with NODE_USE_ENV_PROXY they would hand a local plane's tokens to the proxy.
const KEEP_ALIVE = { keepAlive: true, timeout: 5 * SECOND };
let httpAgent: Agent | undefined;
let httpsAgent: Agent | undefined;

/** The function and the options that a request to a plane is made with. */
export async function transportFor(url: URL, caFile: string | undefined) {
  if (url.protocol !== "https:") {
    httpAgent ??= new HttpAgent(KEEP_ALIVE);
    return { request: httpRequest, options: { agent: httpAgent } };
  }
  const [{ request, Agent: HttpsAgent }, { trustedCertificates }] = await Promise.all([
    import("node:https"),
    import("../net/trust.ts"),
  ]);
  // Set explicitly, or NODE_TLS_REJECT_UNAUTHORIZED would turn the check off.
  const trust = { ca: trustedCertificates(caFile), rejectUnauthorized: true };
  const proxy = proxyFor(url);
  httpsAgent ??= new HttpsAgent(KEEP_ALIVE);
  const agent = proxy ? new (await import("./proxy-agent.ts")).ProxyAgent(proxy, trust) : httpsAgent;
  return { request, options: { ...trust, agent } as RequestOptions };
}

export async function unreachableError(url: URL, error: unknown): Promise<Refusal> {
  if (error instanceof Refusal) return error;
  const { certificateProblem, isUntrustedCertificate } = await import("../net/trust.ts");
  const proxy = proxyFor(url);
  const cause =
    certificateProblem(error) ??
    (systemCodeOf(error) === "ECONNREFUSED" ? "nothing is listening" : messageOf(error));
  const local = isLoopbackHost(url.hostname)
    ? "Start it with `outturn plane start`."
    : "Check the address and the network.";
  const next = isUntrustedCertificate(error)
    ? "Trust its authority with `outturn login --ca-file FILE`, OUTTURN_CA_FILE or NODE_EXTRA_CA_CERTS."
    : local;
  const route = proxy ? ` through the proxy ${describeProxy(proxy)}` : "";
  return new Refusal("unreachable", `Cannot reach the plane at ${url.origin}${route}: ${cause}. ${next}`);
}

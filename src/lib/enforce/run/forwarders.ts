import { request as httpRequest, type IncomingMessage, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { messageOf, Refusal } from "../../base/errors.ts";
import type { Connection } from "../../client/api-client.ts";
import { transportFor, unreachableError } from "../../client/transport.ts";
import { CALL_PREFIX } from "../../protocol/api/egress.ts";
import { REFUSAL_HEADER, TUNNEL_HEADER } from "../../protocol/api/headers.ts";
import type { DirectHosts, HostPort } from "./direct-hosts.ts";
import { forwardedHeaders, forwardReply, forwardRequest, sendRefusal } from "./forward.ts";

/** As much as the gateway takes from a host. */
const MAX_REPLY_HEADER_BYTES = 320 * 1024;

export interface Target extends HostPort {
  /** With the query, exactly as it was sent. */
  path: string;
}

export type Forwarder = (target: Target, request: IncomingMessage, response: ServerResponse) => Promise<void>;

export interface GatewayOptions extends Pick<Connection, "url" | "caFile"> {
  /** What the command has in place of the turn token. */
  placeholder: string;
  pausesOnFreeze: boolean;
  token(): Promise<string>;
  onRefusal(code: string, reason: string): void;
}

/** A client puts its key in a header as it is, or as one half of a Basic login. */
const holds = (value: string, placeholder: string): boolean =>
  (/^Basic /i.test(value) ? Buffer.from(value.slice(6), "base64").toString("latin1") : value).includes(
    placeholder,
  );

/** Hands calls to the gateway under the run's turn token. Nothing is decided here, and no credential is held. */
export async function gatewayForwarders(options: GatewayOptions) {
  const { url, caFile, placeholder, pausesOnFreeze, token, onRefusal } = options;
  const gateway = new URL(url);
  const root = gateway.pathname.replace(/\/$/, "");
  const transport = await transportFor(gateway, caFile);

  async function send(path: string, headers: string[], request: IncomingMessage, response: ServerResponse) {
    const outgoing = transport.request(gateway, {
      ...transport.options,
      maxHeaderSize: MAX_REPLY_HEADER_BYTES,
      method: request.method,
      path,
      headers,
    });
    try {
      const reply = await forwardRequest(request, outgoing, response);
      const problem = reply.headers[REFUSAL_HEADER] ? await buffer(reply) : undefined;
      // The reply to a HEAD has no body.
      if (problem?.length)
        onRefusal(String(reply.headers[REFUSAL_HEADER]), JSON.parse(problem.toString()).detail);
      // The command reads this only after the lift, and an agent tries again on 503 but gives up on 403.
      if (pausesOnFreeze && reply.headers[REFUSAL_HEADER] === "frozen")
        Object.assign(reply, { statusCode: 503, statusMessage: "Service Unavailable" });
      forwardReply(reply, response, problem);
    } catch (error) {
      if (response.destroyed) return;
      const { message } = await unreachableError(gateway, error);
      onRefusal("unavailable", message);
      sendRefusal(response, new Refusal("unavailable", message));
    }
  }

  const headersOf = (request: IncomingMessage, alsoDropped?: RegExp) =>
    forwardedHeaders(
      request,
      gateway.host,
      (name, value) => holds(value, placeholder) || alsoDropped?.test(name) === true,
    );

  /** For a call that was addressed to its host. */
  const toHost: Forwarder = async ({ host, port, path }, request, response) =>
    send(
      `${root}${CALL_PREFIX}${host}:${port}${path}`,
      [...headersOf(request), TUNNEL_HEADER, await token()],
      request,
      response,
    );

  /** For a call that was addressed to the gateway. It takes the placeholder, and no other token counts. */
  const toGateway: Forwarder = async ({ path }, request, response) => {
    if (!request.rawHeaders.some((value) => holds(value, placeholder))) {
      response.setHeader("www-authenticate", ["Bearer", 'Basic realm="outturn"']);
      throw new Refusal("not_logged_in", "In a run, send the value of OUTTURN_TURN_TOKEN as the token.");
    }
    const own = path.startsWith(`${root}/`) ? path : root + path;
    // A host's own login may pass through under /to/, where the gateway refuses a second Outturn token.
    const isCall = own.startsWith(root + CALL_PREFIX);
    const headers = headersOf(request, isCall ? undefined : /^(authorization|x-api-key)$/i);
    const hasOwnLogin = headers.some((name, index) => index % 2 === 0 && /^authorization$/i.test(name));
    const auth = hasOwnLogin ? ["x-api-key", await token()] : ["authorization", `Bearer ${await token()}`];
    await send(own, [...auth, ...headers], request, response);
  };

  return { toHost, toGateway };
}

/** Forwards a plain HTTP call to a direct host, for a client that ignored NO_PROXY. */
export const directForwarder =
  (direct: DirectHosts): Forwarder =>
  async (target, request, response) => {
    const place = `${target.host}:${target.port}`;
    try {
      const socket = await direct.connect(target);
      const sent = { method: request.method, path: target.path, headers: forwardedHeaders(request, place) };
      const outgoing = httpRequest({ ...sent, createConnection: () => socket });
      forwardReply(await forwardRequest(request, outgoing, response), response);
    } catch (error) {
      sendRefusal(response, new Refusal("upstream_failed", `Cannot reach ${place}: ${messageOf(error)}.`));
    }
  };

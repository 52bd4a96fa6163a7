import { request as httpRequest, type IncomingMessage, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { messageOf, Refusal } from "../../base/errors.ts";
import type { Connection } from "../../client/api-client.ts";
import { transportFor, unreachableError } from "../../client/transport.ts";
import { CALL_PREFIX } from "../../protocol/api/egress.ts";
import { REFUSAL_HEADER, TUNNEL_HEADER } from "../../protocol/api/headers.ts";
import type { DirectHosts, HostPort } from "./direct-hosts.ts";
import { forwardedHeaders, forwardReply, forwardRequest, sendRefusal } from "./forward.ts";

export interface Target extends HostPort {
  /** With the query, exactly as it was sent. */
  path: string;
}

export type Forwarder = (target: Target, request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** Hands each call to the gateway's `/to/` route. Nothing is decided here, and no credential is held. */
export async function gatewayForwarder(
  { url, token = "", caFile }: Connection,
  onRefusal: (reason: string) => void,
): Promise<Forwarder> {
  const gateway = new URL(url);
  const prefix = gateway.pathname.replace(/\/$/, "") + CALL_PREFIX;
  const transport = await transportFor(gateway, caFile);
  return async ({ host, port, path }, request, response) => {
    const outgoing = transport.request(gateway, {
      ...transport.options,
      method: request.method,
      path: `${prefix}${host}:${port}${path}`,
      headers: [...forwardedHeaders(request, gateway.host), TUNNEL_HEADER, token],
    });
    try {
      const reply = await forwardRequest(request, outgoing, response);
      const problem = reply.headers[REFUSAL_HEADER] ? await buffer(reply) : undefined;
      // The reply to a HEAD has no body.
      if (problem?.length) onRefusal(JSON.parse(problem.toString()).detail);
      forwardReply(reply, response, problem);
    } catch (error) {
      if (response.destroyed) return;
      const { message } = await unreachableError(gateway, error);
      onRefusal(message);
      sendRefusal(response, new Refusal("unavailable", message));
    }
  };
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

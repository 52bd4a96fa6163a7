import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { codingsOf, decodeBody } from "../net/decode.ts";
import type { Outbound } from "../net/outbound.ts";
import type { PendingRequest, Reply, ReplyHeaders } from "../net/reply.ts";
import type { Destination } from "../net/vet.ts";
import { redactingTransform } from "../redact/body.ts";
import type { Redactor } from "../redact/redactor.ts";
import type { Attachment } from "./attachments.ts";
import type { GatewayCall } from "./call.ts";
import { endToEnd } from "./hop-by-hop.ts";
import { rewriteLinks } from "./links.ts";

/** Sends a call that has been allowed. */
export function send(
  outbound: Outbound,
  { host, port, tls, internal }: Destination,
  { method, target, headers, body }: Pick<GatewayCall, "method" | "target" | "headers" | "body">,
  attachment: Attachment,
): PendingRequest {
  const sent: GatewayCall["headers"] = { ...headers, "accept-encoding": "identity", ...attachment.headers };
  // Slices of a reply could each hold too little of the secret to be found.
  if (attachment.credentials.length > 0)
    for (const name of RANGE_HEADERS) if (name in sent) delete sent[name];
  if (Buffer.isBuffer(body)) sent["content-length"] = String(body.length);
  return outbound.start({ method, path: target, headers: sent, body, host, port, tls, internal });
}

const RANGE_HEADERS = ["range", "if-range", "request-range", "x-ms-range"];

/** Reply headers that describe bytes which redaction may change, bypass the gateway, or are the gateway's own. */
const NOT_RELAYED =
  /^(content-(length|encoding|md5|digest)|(repr-)?digest|alt-svc|strict-transport-security|outturn-.*)$/;

function relayedHeaders(headers: ReplyHeaders, redactor: Redactor): Record<string, string | string[]> {
  const travels = endToEnd(headers.connection);
  const kept: ReplyHeaders = {};
  for (const name in headers) if (travels(name) && !NOT_RELAYED.test(name)) kept[name] = headers[name];
  return redactor.headers(kept);
}

export interface RelayOptions {
  method: string;
  destination: Destination;
  redactor: Redactor;
  /** See `Arrival`. */
  base?: string | undefined;
}

/** Hands a reply to the agent, decoded and redacted, in constant memory. */
export async function relay(reply: Reply, response: ServerResponse, how: RelayOptions): Promise<void> {
  const { status, headers: given } = reply;
  const headers = relayedHeaders(given, how.redactor);
  if (how.base !== undefined) rewriteLinks(headers, how.destination, how.base);
  // A transfer coding other than chunking would hide the secret as well as a content coding does.
  const codings = [...codingsOf(given["content-encoding"]), ...codingsOf(given["transfer-encoding"])].filter(
    (coding) => coding !== "chunked",
  );

  if (how.method === "HEAD" || status === 204 || status === 304) {
    reply.discard();
    const length = given["content-length"];
    if (how.method === "HEAD" && codings.length === 0 && length) {
      const shown = how.redactor.text(String(length));
      if (/^\d+$/.test(shown)) headers["content-length"] = shown;
    }
    return void response.writeHead(status, headers).end();
  }

  const redacting = how.redactor.body(given["content-type"]?.toString());
  const whole = codings.length === 0 ? reply.whole() : undefined;
  if (whole) {
    const body = redacting.end(whole);
    headers["content-length"] = String(body.length);
    return void response.writeHead(status, headers).end(body);
  }
  const body = decodeBody(reply.body, codings);
  response.writeHead(status, headers).flushHeaders();
  await pipeline(body, redactingTransform(redacting), response);
}

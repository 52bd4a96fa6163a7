import type { Outbound } from "../net/outbound.ts";
import type { PendingRequest } from "../net/reply.ts";
import type { Destination } from "../net/vet.ts";
import type { Attachment } from "./attachments.ts";
import type { GatewayCall } from "./call.ts";
import { RANGE_HEADERS } from "./range.ts";
import { SpoolFile } from "./spool.ts";

type Outgoing = Pick<GatewayCall, "method" | "target" | "headers" | "body">;

/** Sends a call that has been allowed. A reply that will be searched is asked for uncompressed. */
export function send(
  outbound: Outbound,
  { host, port, tls, internal }: Destination,
  { method, target, headers, body }: Outgoing,
  attachment: Attachment,
  acceptEncoding = "identity",
): PendingRequest {
  const sent: GatewayCall["headers"] = {
    ...headers,
    "accept-encoding": acceptEncoding,
    ...attachment.headers,
  };
  // Slices of a reply could each hold too little of the secret to be found, so a range is cut from the whole.
  if (attachment.credentials.length > 0)
    for (const name of RANGE_HEADERS) if (name in sent) delete sent[name];
  if (Buffer.isBuffer(body)) sent["content-length"] = String(body.length);
  if (body instanceof SpoolFile) sent["content-length"] = String(body.size);
  const content = body instanceof SpoolFile ? body.read() : body;
  return outbound.start({ method, path: target, headers: sent, body: content, host, port, tls, internal });
}

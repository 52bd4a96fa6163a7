import type { ClientRequest, IncomingMessage, ServerResponse } from "node:http";
import type { Refusal } from "../../base/errors.ts";
import { REFUSAL_HEADER } from "../../protocol/api/headers.ts";
import { PROBLEM_TYPE, problemOf } from "../../protocol/api/problem.ts";

const NOT_SENT = /^(host|proxy-.*|outturn-tunnel)$/i;
const NOT_RELAYED = /^(connection|keep-alive|transfer-encoding)$/i;

type HeaderTest = (name: string, value: string) => boolean;

function without(isUnwanted: HeaderTest, raw: string[]): string[] {
  const kept: string[] = [];
  for (let index = 0; index < raw.length; index += 2) {
    const [name = "", value = ""] = [raw[index], raw[index + 1]];
    if (!isUnwanted(name, value)) kept.push(name, value);
  }
  return kept;
}

/** As the client wrote them, repeats included, so that the gateway judges what was really sent. */
export function forwardedHeaders(
  { rawHeaders, headers, method = "" }: IncomingMessage,
  host: string,
  isDropped?: HeaderTest,
): string[] {
  // Node would otherwise give these an empty chunked body.
  const hasNoBody = /^P/.test(method) && !headers["content-length"] && !headers["transfer-encoding"];
  const kept = without((name, value) => NOT_SENT.test(name) || isDropped?.(name, value) === true, rawHeaders);
  return ["host", host, ...kept, ...(hasNoBody ? ["content-length", "0"] : [])];
}

/** Forwards a request, and resolves once the reply's headers arrive. A client that hangs up ends both. */
export function forwardRequest(
  request: IncomingMessage,
  outgoing: ClientRequest,
  response: ServerResponse,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const hangUp = () => (response.writableFinished && outgoing.writableFinished) || outgoing.destroy();
    response.once("close", hangUp);
    outgoing.on("error", reject).once("response", resolve);
    outgoing.once("close", () => {
      reject(new Error("the connection closed"));
      // After an early refusal, the rest of an upload is read and dropped.
      request.unpipe(outgoing).resume();
    });
    // The client is asked for its body only once the other side wants it.
    if (request.headers.expect) outgoing.once("continue", () => response.writeContinue());
    request.pipe(outgoing);
    if (response.destroyed) hangUp();
  });
}

/** If the reply is truncated, the client's is too. Pass `body` if it has already been read. */
export function forwardReply(reply: IncomingMessage, response: ServerResponse, body?: Buffer): void {
  response.writeHead(
    reply.statusCode ?? 502,
    reply.statusMessage,
    without((name) => NOT_RELAYED.test(name), reply.rawHeaders),
  );
  if (body) return void response.end(body);
  if (!reply.headers["content-length"]) response.flushHeaders();
  // `pipeline` would make an error with a stack for every call, even one that ends well.
  reply.on("error", () => response.destroy()).pipe(response);
}

export function sendRefusal(response: ServerResponse, refusal: Refusal): void {
  if (response.headersSent) return void response.destroy();
  response.writeHead(refusal.status, { "content-type": PROBLEM_TYPE, [REFUSAL_HEADER]: refusal.code });
  response.end(JSON.stringify(problemOf(refusal)));
}

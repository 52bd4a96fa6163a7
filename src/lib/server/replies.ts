import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Refusal } from "../base/errors.ts";
import { problemForAgent } from "../gateway/agent-problem.ts";
import type { Plane } from "../plane/plane.ts";
import type { StreamedReply } from "../plane/routing/route.ts";
import type { Endpoint } from "../protocol/api/contract.ts";
import { PLANE_HEADER, REFUSAL_HEADER } from "../protocol/api/headers.ts";
import { oauthErrorOf } from "../protocol/api/oauth.ts";
import { PROBLEM_TYPE, problemOf } from "../protocol/api/problem.ts";
import { isLargeJson, pause, waitInLine } from "../scheduling/pause.ts";

const JSON_TYPE = "application/json; charset=utf-8";

const headersOf = ({ identity }: Plane, type: string) => [
  PLANE_HEADER,
  identity.fingerprint,
  "cache-control",
  "no-store",
  "content-type",
  type,
];

export function sendJson(
  response: ServerResponse,
  plane: Plane,
  status: number,
  value: unknown,
  type = JSON_TYPE,
): void {
  const text = JSON.stringify(value) ?? "";
  const headers = headersOf(plane, type);
  const send = (body: string | Buffer) => {
    headers.push("content-length", String(Buffer.byteLength(body)));
    response.writeHead(status, headers).end(body);
  };
  // Encoding a long reply takes as long again, and a freeze may be waiting.
  if (isLargeJson(text)) void pause().then(() => send(Buffer.from(text)));
  else send(text);
}

/** Sends a route's refusal, as a problem document or in OAuth's form. */
export function sendRefusal(
  response: ServerResponse,
  refusal: Refusal,
  { plane, isGateway }: { plane: Plane; isGateway: boolean },
  style?: Endpoint["oauth"],
): void {
  if (isGateway) response.setHeader(REFUSAL_HEADER, refusal.code);
  const inOAuthForm = style && oauthErrorOf(refusal, style);
  if ((inOAuthForm ?? refusal).status === 401) response.setHeader("www-authenticate", "Bearer");
  const describe = isGateway ? problemForAgent : problemOf;
  if (inOAuthForm) sendJson(response, plane, inOAuthForm.status, inOAuthForm.body);
  else sendJson(response, plane, refusal.status, describe(refusal), `${PROBLEM_TYPE}; charset=utf-8`);
}

/** A long stream, such as an export, must not keep other requests waiting. */
async function* inLine(texts: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const text of texts) {
    yield text;
    await waitInLine();
  }
}

/** It throws only before the first text, while a refusal can still be the whole reply. */
export async function sendStream(
  response: ServerResponse,
  plane: Plane,
  type: string,
  streamed: StreamedReply,
) {
  if (response.destroyed) return;
  if (response.req.method === "HEAD") return void response.writeHead(200, headersOf(plane, type)).end();
  const gone = new AbortController();
  response.once("close", () => gone.abort());
  const texts = Readable.from(inLine(streamed(gone.signal)), { highWaterMark: 1 });
  await once(texts, "readable");
  // After that a fault breaks the connection, so that the reader knows that the reply is not whole.
  await pipeline(texts, response.writeHead(200, headersOf(plane, type))).catch(() => {});
}

import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { isErrorCode, Refusal } from "../base/errors.ts";
import { objectIn } from "../base/json-values.ts";
import { SECOND } from "../base/time.ts";
import { planeAddress, send, unreachableError } from "../client/transport.ts";
import { CALL_PREFIX } from "../protocol/api/egress.ts";
import { MANAGE_HOST } from "../protocol/model/hosts.ts";

/** The only credentials that the admin agent has. */
export interface TurnCredentials {
  gateway_url: string;
  turn_token: string;
  caFile?: string | undefined;
}

const DEFAULT_TIMEOUT_MS = 30 * SECOND;

export function tryParseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

export function parseGatewayRefusal(body: string): Refusal {
  const { code, detail, lapsed } = objectIn(tryParseJson(body));
  return isErrorCode(code)
    ? new Refusal(code, String(detail), lapsed === true ? { lapsed } : {})
    : new Refusal("unreachable", "The gateway gave an answer that is not a plane's. Check its address.");
}

/** A GET under the manage prefix, or with a body a POST. */
export function openManage(
  { gateway_url, turn_token, caFile }: TurnCredentials,
  target: string,
  body?: string,
  timeoutMs = DEFAULT_TIMEOUT_MS,
): Promise<IncomingMessage> {
  return send(new URL(planeAddress(gateway_url) + CALL_PREFIX + MANAGE_HOST + target), {
    method: body === undefined ? "GET" : "POST",
    headers: { authorization: `Bearer ${turn_token}`, "content-type": "application/json" },
    body,
    timeoutMs,
    caFile,
  });
}

/** The answer as text, so that its numbers keep their digits. A refusal is thrown. */
export async function callManage(turn: TurnCredentials, target: string, body?: string): Promise<string> {
  const reply = await openManage(turn, target, body);
  const answer = await text(reply).catch(async (error) =>
    Promise.reject(await unreachableError(new URL(turn.gateway_url), error)),
  );
  if ((reply.statusCode ?? 0) >= 300) throw parseGatewayRefusal(answer);
  return answer;
}

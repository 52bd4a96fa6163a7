import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { isErrorCode, Refusal } from "../base/errors.ts";
import { objectIn } from "../base/json-values.ts";
import { SECOND } from "../base/time.ts";
import { planeAddress, send, unreachable } from "../client/transport.ts";
import { CALL_PREFIX } from "../protocol/api/egress.ts";
import { MANAGE_HOST } from "../protocol/model/hosts.ts";

/** The only credentials that the admin agent has. */
export interface Turn {
  gateway_url: string;
  turn_token: string;
  caFile?: string | undefined;
}

const USUAL_PATIENCE_MS = 30 * SECOND;

export function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

export function refusalIn(body: string): Refusal {
  const { code, detail, lapsed } = objectIn(parsed(body));
  return isErrorCode(code)
    ? new Refusal(code, String(detail), lapsed === true ? { lapsed } : {})
    : new Refusal("unreachable", "The gateway gave an answer that is not a plane's. Check its address.");
}

/** A GET under the manage prefix, or with a body a POST. */
export function openManage(
  { gateway_url, turn_token, caFile }: Turn,
  target: string,
  body?: string,
  patienceMs = USUAL_PATIENCE_MS,
): Promise<IncomingMessage> {
  return send(new URL(planeAddress(gateway_url) + CALL_PREFIX + MANAGE_HOST + target), {
    method: body === undefined ? "GET" : "POST",
    headers: { authorization: `Bearer ${turn_token}`, "content-type": "application/json" },
    body,
    patienceMs,
    caFile,
  });
}

/** The answer as text, so that its numbers keep their digits. A refusal is thrown. */
export async function callManage(turn: Turn, target: string, body?: string): Promise<string> {
  const reply = await openManage(turn, target, body);
  const answer = await text(reply).catch(async (error) =>
    Promise.reject(await unreachable(new URL(turn.gateway_url), error)),
  );
  if ((reply.statusCode ?? 0) >= 300) throw refusalIn(answer);
  return answer;
}

import { type ErrorCode, messageOf, Refusal } from "../../base/errors.ts";
import { quoteName } from "../../base/exact-json.ts";
import { isObject, type JsonObject, objectIn } from "../../base/json-values.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import type { Line } from "../../files/lines.ts";
import { blockedMessage } from "../blocked-message.ts";
import { readJson } from "./json.ts";

export interface Message {
  jsonrpc: "2.0";
  id?: unknown;
  method?: string;
  params?: JsonObject;
  result?: JsonObject;
  error?: JsonObject;
}

export const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";

const INVALID_REQUEST = -32600;
/** Outside the range that JSON-RPC and MCP keep for themselves. */
const BLOCKED = -31000;

const ENVELOPE = ["jsonrpc", "id", "method", "params", "result", "error"];

const isId = (id: unknown): boolean => typeof id === "string" || typeof id === "number" || JSON.isRawJSON(id);

function isMessage(value: unknown): value is Message {
  if (!isObject(value) || value.jsonrpc !== "2.0") return false;
  const { id, method, params, result, error } = value;
  if (method === undefined) return isId(id) && (result === undefined ? isObject(error) : isObject(result));
  const isPlain = typeof method === "string" && result === undefined && error === undefined;
  return isPlain && (id === undefined || isId(id)) && isObject(params ?? {});
}

/** Some servers match keys in any letter case, so one that is not known here could mean anything there. */
export function refuseUnknownKeys(object: object, known: string[]): void {
  const other = Object.keys(object).find((key) => !known.includes(key));
  if (other !== undefined)
    throw new Refusal("invalid_input", `The message has the unknown member ${quoteName(other)}. Remove it.`);
}

/** Undefined for a line that is not a JSON-RPC message. A client's message must also be unambiguous. */
export function readMessage({ text, isWhole }: Line, from: "client" | "server"): Message | undefined {
  if (!isWhole) {
    const limit = formatBytes(LIMITS.mcpMessageBytes);
    throw new Refusal("too_large", `The ${from}'s message is over the limit of ${limit}.`);
  }
  const value = readJson(text, { lenient: from === "server" });
  if (!isMessage(value)) return undefined;
  if (from === "client") refuseUnknownKeys(value, ENVELOPE);
  return value;
}

const ID = String.raw`"id"\s*:\s*(-?\d+|"[^"\\]*")`;
const VERSION = String.raw`\s*"jsonrpc"\s*:\s*"2\.0"\s*`;
const ID_FIRST = new RegExp(String.raw`^\{(?:${VERSION},)?\s*${ID}`);
const ID_LAST = new RegExp(String.raw`${ID}\s*(?:,${VERSION})?\}$`);

/** The id of a message that could not be read, where it can be found, so that its caller is not left waiting. */
export function idIn({ text, isWhole }: Line): unknown {
  try {
    const { id } = isWhole
      ? JSON.parse(text)
      : { id: readJson((ID_FIRST.exec(text) ?? ID_LAST.exec(text))?.[1] ?? "") };
    return isId(id) ? id : undefined;
  } catch {
    return undefined;
  }
}

const detailsOf = (error: unknown): { code: ErrorCode; approval?: unknown } =>
  error instanceof Refusal ? { code: error.code, approval: error.details.approval } : { code: "failed" };

export function errorReply(id: unknown, error: unknown, { mayHaveRun = false } = {}): Message {
  const data = detailsOf(error);
  const code = data.code === "invalid_input" ? INVALID_REQUEST : BLOCKED;
  const message = mayHaveRun
    ? `Outturn has no answer to pass on, and the call may have run. ${messageOf(error)}`
    : blockedMessage(error);
  return { jsonrpc: "2.0", id, error: { code, message, data } };
}

/** A tool's refusal is a result, which the model reads. It has the shape of the client's revision. */
export function refusalReply({ id, method, params }: Message, error: unknown): Message {
  if (method !== "tools/call") return errorReply(id, error);
  const result = {
    ...(VERSION_KEY in objectIn(params?._meta) && { resultType: "complete" }),
    content: [{ type: "text", text: blockedMessage(error) }],
    isError: true,
    _meta: { "outturn/refusal": detailsOf(error) },
  };
  return { jsonrpc: "2.0", id, result };
}

import type { IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import { Refusal } from "../base/errors.ts";
import { isObject, type JsonObject, objectIn, textOf } from "../base/json-values.ts";
import { LIMITS, tooLarge } from "../base/limits.ts";
import { readStream } from "../base/read-stream.ts";
import { MINUTE } from "../base/time.ts";
import { readJson } from "../enforce/mcp/json.ts";
import { REFUSAL_HEADER } from "../protocol/api/headers.ts";
import { CHAT_PATH, MODEL_PREFIX } from "../protocol/model/names.ts";
import { openManage, parseGatewayRefusal, type TurnCredentials, tryParseJson } from "./manage-client.ts";
import { ModelReply } from "./reply.ts";
import type { Tool } from "./skill.ts";

/** Longer than the gateway's timeout, so that the user sees the gateway's more specific error. */
const TIMEOUT_MS = 11 * MINUTE;

const failed = (message: string) => new Refusal("upstream_failed", message);

const interruptedError = () =>
  failed("The model's reply broke off, so none of its calls was made. Ask again.");

const ADVICE: Record<number, string> = {
  400: "Check that the server has tool calling switched on, and a context large enough for the conversation.",
  401: "Check the key that `outturn model show` names.",
  403: "Check the key that `outturn model show` names.",
  404: "Check the server's URL and the model's name, in `outturn model show`.",
};

function serverError(body: unknown, status?: number): Refusal {
  const { error, message } = objectIn(body);
  const words = textOf(objectIn(error).message) || textOf(error) || textOf(message);
  const cause = words && `: ${words.replace(/\s+/g, " ").slice(0, 400).replace(/\.$/, "")}`;
  const what = status === undefined ? "failed" : `answered HTTP ${status}`;
  return failed(
    `The model's server ${what}${cause}. ${ADVICE[status ?? 0] ?? "Try again, or read its log."}`,
  );
}

const REPLY_LIMIT = { source: "The model's reply", maxBytes: LIMITS.modelReplyBytes };

async function* readChunks(response: IncomingMessage): AsyncGenerator<string> {
  let size = 0;
  try {
    for await (const text of response.setEncoding("utf8")) {
      size += text.length;
      if (size > REPLY_LIMIT.maxBytes) break;
      yield text;
    }
  } catch {
    throw interruptedError();
  }
  if (size > REPLY_LIMIT.maxBytes) throw tooLarge(REPLY_LIMIT.source, REPLY_LIMIT.maxBytes);
}

async function readBody(response: IncomingMessage): Promise<string> {
  const bytes = await readStream(response, REPLY_LIMIT).catch((error) => {
    response.destroy();
    throw error instanceof Refusal ? error : interruptedError();
  });
  return bytes.toString();
}

function parseChunk(json: string): JsonObject {
  const chunk = readJson(json, { lenient: true });
  if (isObject(chunk) && (chunk.error || chunk.object === "error")) throw serverError(chunk);
  if (isObject(chunk)) return chunk;
  throw failed(
    "The model's server gave an answer that is not a chat completion. Check `outturn model show`.",
  );
}

/** One reply of the model, with its text given to `onText` as it comes. */
export async function chat(
  turn: TurnCredentials,
  messages: object[],
  tools: Tool[],
  onText: (text: string) => void,
): Promise<ModelReply> {
  const offered = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  const body = JSON.stringify({ messages, tools: offered, stream: true });
  const response = await openManage(turn, MODEL_PREFIX + CHAT_PATH, body, TIMEOUT_MS);
  const { statusCode = 0, headers } = response;
  if (headers[REFUSAL_HEADER]) throw parseGatewayRefusal(await readBody(response));
  if (statusCode >= 300) throw serverError(tryParseJson(await readBody(response)), statusCode);

  const reply = new ModelReply();
  if (!headers["content-type"]?.toLowerCase().startsWith("text/event-stream")) {
    onText(reply.add(parseChunk(await readBody(response))));
    return reply;
  }
  let isDone = false;
  const parser = createParser({
    onEvent({ data }) {
      isDone ||= data.trim() === "[DONE]";
      if (!isDone && data.trim() !== "") onText(reply.add(parseChunk(data)));
    },
  });
  for await (const text of readChunks(response)) {
    parser.feed(text);
    if (isDone) return reply;
  }
  parser.feed("\n\n");
  if (!isDone && reply.finishReason === undefined) throw interruptedError();
  return reply;
}

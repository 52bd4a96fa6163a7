// A model that makes a fixed list of tool calls, in the streaming formats of Anthropic, OpenAI and Google.
// It counts the results in each request to find its place, so a request that is sent again does no harm.
import { gunzipSync, zstdDecompressSync } from "node:zlib";

export const LAST_WORDS = "The task is over.";

const typed = (events) =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

const anthropic = {
  path: /^\/v1\/messages(\?|$)/,
  results: ({ messages }) =>
    messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result"),
  stream({ call, id, words }, { model }) {
    const usage = { input_tokens: 10, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage };
    const [content_block, delta] = call
      ? [
          { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: words },
        ];
    return typed([
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ]);
  },
};

function openaiItem(call, id, words) {
  if (!call) return { type: "message", role: "assistant", content: [{ type: "output_text", text: words }] };
  const { name, input } = call;
  const common = { call_id: `call_${id}`, name, status: "completed" };
  return typeof input === "string"
    ? { type: "custom_tool_call", ...common, input }
    : { type: "function_call", ...common, arguments: JSON.stringify(input) };
}

const openai = {
  path: /\/responses$/,
  results: ({ input }) => input.filter(({ type }) => type?.endsWith("_call_output")),
  stream({ call, id, words }) {
    const item = { id: `item_${id}`, ...openaiItem(call, id, words) };
    const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
    return typed([
      { type: "response.created", response: { id: `resp_${id}` } },
      { type: "response.output_item.added", output_index: 0, item: call ? item : { ...item, content: [] } },
      ...(call ? [] : [{ type: "response.output_text.delta", item_id: item.id, delta: words }]),
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { id: `resp_${id}`, usage } },
    ]);
  },
};

const google = {
  path: /:streamGenerateContent/,
  results: (body) =>
    (body.request ?? body).contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse),
  stream({ call, words }, { request }) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: words };
    const reply = {
      candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 1, totalTokenCount: 11 },
    };
    // The service behind a Google sign-in wraps both the request and the reply.
    return `data: ${JSON.stringify(request ? { response: reply } : reply)}\n\n`;
  },
};

const formatOf = (request) => [anthropic, openai, google].find(({ path }) => path.test(request.path));

const DECODERS = { zstd: zstdDecompressSync, gzip: gunzipSync };

export const jsonOf = ({ headers, body }) =>
  JSON.parse(DECODERS[headers["content-encoding"]]?.(body) ?? body);

/**
 * `play(calls)` sets the script, a list of `{name, input, before}`, where `before(response)` runs once, ahead of its
 * call. `results` is what the agent has sent back for each, as text. `answer` is an upstream's handler.
 */
export function scriptedModel() {
  let script = [];
  const model = {
    results: [],
    play(calls) {
      script = calls.map((call) => ({ ...call }));
      model.results = [];
    },
    isFor: (request) => request.method === "POST" && formatOf(request) !== undefined,
    async answer(request, response) {
      const [format, body] = [formatOf(request), jsonOf(request)];
      const results = format.results(body).map((result) => JSON.stringify(result));
      // An agent also asks for titles and summaries, with no tools or with a format for the answer.
      const isTask =
        !body.text?.format && script.some(({ name }) => JSON.stringify(body).includes(`"name":"${name}"`));
      const call = isTask ? script[results.length] : undefined;
      if (isTask) model.results = results;
      if (call) call.prepared ??= call.before?.(response);
      await call?.prepared;
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.end(format.stream({ call, id: results.length, words: isTask ? LAST_WORDS : "A title" }, body));
    },
  };
  return model;
}

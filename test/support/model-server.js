import { atEnd } from "./command.js";
import { sealCredential, startEgressPlane } from "./egress.js";
import { startUpstream } from "./upstream.js";

export const event = (value) => `data: ${typeof value === "string" ? value : JSON.stringify(value)}\n\n`;

export const delta = (piece, finish_reason = null) => ({
  choices: [{ index: 0, delta: piece, finish_reason }],
});

export const openStream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });

/** A reply of exactly these events. */
export const streams =
  (...chunks) =>
  (response) =>
    openStream(response).end(chunks.map(event).join(""));

const piecesOf = (text) => text.match(/.{1,5}/gsu) ?? [];

export const says = (text) =>
  streams(...piecesOf(text).map((content) => delta({ content })), delta({}, "stop"), "[DONE]");

/** Calls, each `[name, arguments]`, streamed as OpenAI does it. */
export const calls = (...made) =>
  streams(
    delta({ role: "assistant", content: null }),
    ...made.flatMap(([name, given = {}], index) => {
      const text = typeof given === "string" ? given : JSON.stringify(given);
      return [
        { index, id: `call_${index}`, type: "function", function: { name, arguments: text.slice(0, 3) } },
        { index, function: { arguments: text.slice(3) } },
      ].map((piece) => delta({ tool_calls: [piece] }));
    }),
    delta({}, "tool_calls"),
    { choices: [], usage: { total_tokens: 12 } },
    "[DONE]",
  );

/**
 * A plane whose admin agent uses a scripted server, over TLS and with a sealed key. `model.script(...)`
 * queues its replies, and `model.requests()` is what it has been sent since.
 */
export async function startPlaneWithModel() {
  const plane = await startEgressPlane();
  let queued = [];
  const model = await startUpstream({
    tls: plane.authority.issue(["model.test"]),
    handler: (call, response) => (queued.shift() ?? says("The script has run out."))(response, call),
  });
  atEnd(model.close);
  await sealCredential(plane, { name: "model-key", hosts: ["model.test"], prefix: "Bearer " });
  model.terms = {
    url: `https://model.test:${model.port}/v1`,
    model: "scripted",
    credential: "model-key",
    internal: true,
  };
  await plane.ops.change("model.set", model.terms);
  model.script = (...replies) => {
    queued = replies;
    model.calls.length = 0;
  };
  model.requests = () => model.calls.map(({ body }) => JSON.parse(body));
  /** What the tools answered, as the model last saw it. */
  model.results = () =>
    model
      .requests()
      .at(-1)
      .messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  return { plane, model, ops: plane.ops };
}

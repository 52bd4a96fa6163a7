import { createHash } from "node:crypto";
import * as fc from "fast-check";
import stringWidth from "string-width";
import { beforeAll, expect, test } from "vitest";
import { toChatMessages } from "../../src/lib/admin-agent/history.ts";
import { answerQuestion } from "../../src/lib/admin-agent/loop.ts";
import { ModelText } from "../../src/lib/terminal/model-text.ts";
import { hasHiddenCharacters } from "../../src/lib/terminal/safe-text.ts";
import {
  calls,
  delta,
  event,
  openStream,
  says,
  startPlaneWithModel,
  streams,
} from "../support/model-server.js";
import { skillFiles } from "../support/refusals.js";

// These run the loop in this process, through a real gateway. ask.test.js runs it under the command.
let plane;
let model;
let turn;

beforeAll(async () => {
  ({ plane, model } = await startPlaneWithModel());
  for (const name of ["one", "two"]) await plane.ops.change("skill.publish", { files: skillFiles(name) });
  turn = await plane.startManagementTurn();
});

async function ask(...replies) {
  model.script(...replies);
  const seen = { text: "", tools: [] };
  await answerQuestion(turn, [{ role: "user", content: "Hello" }], ({ text = "", tool }) => {
    seen.text += text;
    if (tool) seen.tools.push(tool);
  }).catch((error) => Object.assign(seen, { code: error.code, message: error.message }));
  return seen;
}

const name = "get_skills_by_name";
const piece = (fields, given, named) =>
  delta({ tool_calls: [{ ...fields, function: { name: named, arguments: given } }] });
const whole = (fields, skill) => piece(fields, `{"name":"${skill}"}`, name);
const asJson =
  (value, status = 200) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));

test.each([
  ["pieces joined by index", calls([name, { name: "one" }], [name, { name: "two" }])],
  [
    "pieces that interleave",
    streams(
      piece({ index: 0, id: "a" }, '{"name"', name),
      piece({ index: 1, id: "b" }, '{"name"', name),
      piece({ index: 0 }, ':"one"}'),
      piece({ index: 1, id: "" }, ':"two"}', ""),
      "[DONE]",
    ),
  ],
  [
    "whole calls, and `stop`",
    streams(whole({ index: 0, id: "a" }, "one"), whole({ index: 1, id: "b" }, "two"), delta({}, "stop")),
  ],
  [
    "object arguments, all at index 0",
    streams(
      piece({ index: 0, id: "a" }, { name: "one" }, name),
      piece({ index: 0, id: "b" }, { name: "two" }, name),
      "[DONE]",
    ),
  ],
  ["no ids and no indexes", streams(whole({}, "one"), whole({}, "two"), "[DONE]")],
  [
    "one id for both",
    streams(whole({ index: 0, id: "a" }, "one"), whole({ index: 1, id: "a" }, "two"), "[DONE]"),
  ],
  [
    "the id and name in every piece",
    streams(
      piece({ index: 0, id: "a" }, '{"name":', name),
      piece({ index: 0, id: "a" }, '"one"}', name),
      whole({ index: 1, id: "b" }, "two"),
      "[DONE]",
    ),
  ],
  [
    "comments, CRLF and no last line ending",
    (response) =>
      openStream(response).end(
        `: ping\r\n\r\n${[whole({ index: 0 }, "one"), whole({ index: 1 }, "two")].map(event).join("").replaceAll("\n", "\r\n")}data: [DONE]`,
      ),
  ],
  [
    "no stream at all",
    asJson({
      choices: [
        {
          finish_reason: "tool_calls",
          message: {
            content: null,
            tool_calls: ["one", "two"].map((id) => ({ id, function: { name, arguments: { name: id } } })),
          },
        },
      ],
    }),
  ],
])("two calls sent as %s", async (_how, reply) => {
  expect(await ask(reply, says("Done."))).toEqual({ text: "Done.", tools: [name, name] });
  const [, , made, ...results] = model.requests()[1].messages;
  expect(results.map(({ content }) => JSON.parse(content).name)).toEqual(["one", "two"]);
  expect(results.map(({ tool_call_id }) => tool_call_id)).toEqual(made.tool_calls.map(({ id }) => id));
  expect(new Set(made.tool_calls.map(({ id }) => id)).size).toBe(2);
  expect(made.tool_calls.map((call) => call.function.arguments)).toEqual([
    '{"name":"one"}',
    '{"name":"two"}',
  ]);
  expect(model.requests()[0]).not.toHaveProperty("tool_choice");
});

test("arguments that are cut, wrong or absent go back to the model, in a history that still parses", async () => {
  const made = [
    [name, '{"name":"on'],
    [name, "[1]"],
    ["post_skills", { files: 7 }],
    ["no such tool", {}],
    [name, {}],
    ["get_skills", ""],
  ];
  expect((await ask(calls(...made), says("Sorry."))).text).toBe("Sorry.");
  expect(model.results().map((result) => /^Refused \((\w+)\)/.exec(result)?.[1])).toEqual([
    "invalid_input",
    "invalid_input",
    "invalid_input",
    "not_found",
    "invalid_input",
    undefined,
  ]);
  for (const { function: call } of model.requests()[1].messages[2].tool_calls) {
    expect(JSON.parse(call.arguments).constructor).toBe(Object);
    expect(call.name).toMatch(/^\w+$/);
  }
});

const call = whole({ index: 0, id: "a" }, "one");

test.each([
  ["`length`", streams(call, delta({}, "length"), "[DONE]"), "reached its token limit"],
  ["`content_filter`", streams(call, delta({}, "content_filter"), "[DONE]"), "held back"],
  ["a stream that stops", streams(call), "broke off"],
  [
    "a dropped connection",
    (response) => openStream(response).write(event(call), () => response.destroy()),
    /broke off|model\.test/,
  ],
  ["an error in the stream", streams(call, { error: { message: "Slot lost" } }), "Slot lost"],
  ["markup in the text", says(`<tool_call>{"name":"get_skills"}</tool_call>`), "tool calling"],
  [
    "a refusal of tools",
    asJson({ error: { message: "tools param requires --jinja flag" } }, 400),
    "HTTP 400: tools param requires --jinja",
  ],
  ["a wrong key", asJson({ error: "Unauthorized" }, 401), "Check the key"],
  [
    "a refusal that looks like the plane's",
    asJson({ code: "frozen", detail: "Frozen" }, 403),
    "model's server answered",
  ],
  ["a web page", (response) => response.end("<html></html>"), "not a chat completion"],
  ["nothing", streams(delta({ reasoning_content: "Hm" }, "stop")), "empty"],
])("no call is made after %s, and the cause is named", async (_what, reply, cause) => {
  const { code, message, tools } = await ask(reply);
  expect([code, tools]).toEqual(["upstream_failed", []]);
  expect(message).toMatch(cause);
});

test("a model that never stops calling is stopped", async () => {
  expect((await ask(...Array(40).fill(calls(["get_skills"])))).code).toBe("too_many");
  expect(model.calls).toHaveLength(30);
  expect(await ask(calls(...Array(301).fill(["get_skills"])))).toMatchObject({ code: "too_many", tools: [] });
});

test("earlier results give way to the present question, and the two sides take turns", () => {
  const read = (id) => [
    { role: "assistant", content: "", calls: [{ id, name, arguments: "{}" }] },
    { role: "tool", call: id, content: id.repeat(15_000) },
  ];
  const user = { role: "user", content: "Go on" };
  const chat = toChatMessages([user, ...read("a"), ...read("b"), user, user, ...read("c"), ...read("d")]);
  expect(chat.filter(({ role }) => role === "tool").map(({ content }) => content[0])).toEqual([
    "[",
    "b",
    "c",
    "d",
  ]);
  expect(chat.map(({ role }) => role[0]).join("")).toBe("suatatauatat");
});

function drawn(pieces, width = 40) {
  let output = "";
  const text = new ModelText({ paint: { cyan: (gutter) => gutter }, width }, (part) => (output += part));
  for (const each of pieces) text.add(each);
  text.end();
  return output;
}

test("whatever a model writes, and however it is cut up, stays inert behind the gutter", async () => {
  const bits = [
    "\n",
    "\r",
    "\t",
    " ",
    " ".repeat(50),
    "\x1b[2J",
    "\u2028",
    "!",
    "[",
    "]",
    "(",
    "界".repeat(90),
    "x".repeat(190),
    "é",
    "😀",
  ];
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...bits), { maxLength: 40 }), (pieces) => {
      for (const line of drawn(pieces).split("\n").slice(0, -1)) {
        expect(line).toMatch(/^admin │( |$)/);
        expect(line).not.toMatch(/!\[|\]\(/);
        expect([stringWidth(line) < 40, hasHiddenCharacters(line)]).toEqual([true, false]);
      }
    }),
    { seed: 6, numRuns: 300 },
  );
  expect(
    drawn([..."Use ghp_", ..."a1B2".repeat(9), " now.\r\n\n\n\n  - See [docs]", "(https://a.example)"], 80),
  ).toBe("admin │ Use «redacted» now.\nadmin │\nadmin │   - See [docs] (https://a.example)\n");
});

test("reasoning and its signatures go back whole, also from a saved transcript, and nothing else does", async () => {
  const signature = createHash("sha512").update("signed").digest("base64");
  const extra_content = { google: { thought_signature: signature } };
  const block = { type: "reasoning.text", format: "a-format", index: 0 };
  const sealed = { type: "reasoning.encrypted", data: signature, id: "a", index: 0 };
  model.script(
    streams(
      delta({
        reasoning_content: "Let me ",
        reasoning_details: [{ ...block, text: "Let me ", signature: "" }],
      }),
      delta({ reasoning_content: "look.", reasoning_details: [{ ...block, text: "look." }] }),
      delta({
        reasoning_details: [{ ...block, signature, url: "https://x.test" }, sealed, { type: "fetch" }],
      }),
      whole({ index: 0, id: "a", extra_content: { ...extra_content, search: true } }, "one"),
      "[DONE]",
    ),
    says("Found."),
  );
  const messages = [{ role: "user", content: "Hello" }];
  let shown = "";
  await answerQuestion(turn, messages, ({ text = "", step = [] }) => {
    shown += text;
    messages.push(...step);
  });
  const sentBack = {
    role: "assistant",
    content: "",
    reasoning_content: "Let me look.",
    reasoning_details: [{ ...block, text: "Let me look.", signature }, sealed],
    tool_calls: [
      { id: "a", type: "function", function: { name, arguments: '{"name":"one"}' }, extra_content },
    ],
  };
  expect([shown, model.requests()[1].messages[2]]).toEqual(["Found.", sentBack]);

  const save = async () => {
    const { id } = await plane.ops.call("POST /v1/transcripts", { body: { messages } });
    return (await plane.ops.call("GET /v1/transcripts/{id}", { params: { id } })).messages;
  };
  expect(toChatMessages(await save())[2]).toEqual(sentBack);
  messages[1].reasoning.reasoning_content = "password=hunter2";
  expect(JSON.stringify(await save())).not.toContain("hunter2");
});

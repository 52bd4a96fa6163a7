import OpenAI from "openai";
import { beforeAll, expect, test } from "vitest";
import { eventually } from "../support/command.js";
import { entriesOf, SECRET, sealCredential } from "../support/egress.js";
import { delta, event, openStream, says, startPlaneWithModel } from "../support/model-server.js";
import { expectAllowed, expectRefused, serviceToken } from "../support/refusals.js";

let plane;
let model;
let ops;
let turn;

beforeAll(async () => {
  ({ plane, model, ops } = await startPlaneWithModel());
  turn = await plane.startManagementTurn();
});

const messages = [{ role: "user", content: "Hello" }];
const chat = (body, options, by = turn) =>
  plane.manage(by, "model/chat/completions", { method: "POST", body, ...options });
const sdkFor = ({ turn_token }) =>
  new OpenAI({
    baseURL: `${plane.gatewayUrl}/to/outturn-manage/v1/manage/model`,
    apiKey: turn_token,
    maxRetries: 0,
  });

async function expectUnsent(code, attempt) {
  model.script();
  await expectRefused(plane, code, attempt);
  expect(model.calls).toEqual([]);
}

test("OpenAI's own client reaches the owner's model, with the sealed key and none of its own headers", async () => {
  model.script(says("Hello to you."));
  const reply = await sdkFor(turn).chat.completions.create(
    { model: "other:online", messages, stream: true },
    { query: { search: "on" } },
  );
  let text = "";
  for await (const { choices } of reply) text += choices[0].delta.content ?? "";
  expect(text).toBe("Hello to you.");
  const [{ path, headers }] = model.calls;
  expect([path, headers.authorization]).toEqual(["/v1/chat/completions", `Bearer ${SECRET}`]);
  expect(Object.keys(headers).filter((name) => /^(x-|user-agent)/.test(name))).toEqual([]);
  expect(model.requests()).toEqual([{ model: "scripted", messages, stream: true }]);
  expect((await entriesOf(plane)).at(-1)).toMatchObject({
    type: "call.model",
    agent: "admin",
    person: "ops",
  });
});

test("a server that repeats the key does not give it to the agent", async () => {
  model.script((response, { headers }) => response.writeHead(401).end(`Bad key: ${headers.authorization}`));
  const { status, text } = await chat({ messages });
  expect([status, text]).toEqual([401, "Bad key: «redacted»"]);
});

const part = (content) => ({ messages: [{ role: "user", content: [content] }] });
const withSchema = (parameters) => ({
  messages,
  tools: [{ type: "function", function: { name: "f", parameters } }],
});

test.each([
  ["a search tool", { messages, tools: [{ type: "web_search" }] }],
  ["an MCP tool", { messages, tools: [{ type: "mcp", server_url: "https://mcp.example.com" }] }],
  [
    "a function with more to it",
    { messages, tools: [{ type: "function", function: { name: "f" }, google_search: {} }] },
  ],
  ["a built-in function", { messages, tools: [{ type: "function", function: { name: "$web_search" } }] }],
  ["a search option", { messages, web_search_options: {} }],
  ["a plugin", { messages, plugins: [{ id: "web" }] }],
  ["storage", { messages, store: true }],
  ["a remote image", part({ type: "image_url", image_url: { url: "https://images.example.com/a.png" } })],
  ["a remote file", part({ type: "file", file: { file_data: "https://files.example.com/a.pdf" } })],
  ["a URL beside text", part({ type: "text", text: "Look", image_url: "https://images.example.com/a.png" })],
  ["a remote schema", withSchema({ properties: { a: { $ref: "https://schemas.example.com/a" } } })],
])("Y5 a model request with %s", async (_what, body) => {
  await expectUnsent("forbidden", () => chat(body));
  await expectAllowed(
    chat({ ...withSchema({ $ref: "#/$defs/a" }), ...part({ type: "text", text: "https://example.com" }) }),
  );
  expect(model.calls).toHaveLength(1);
});

test("Y5 a request that two parsers could read differently, and any other call at the model's server", async () => {
  await expectUnsent("ambiguous_request", () =>
    chat('{"messages":[],"tools":[{"type":"web_search"}],"tools":[]}'),
  );
  await expectUnsent("invalid_input", () => chat("messages"));
  for (const path of ["responses", "files", "chat/completions/x"])
    await expectUnsent("egress_denied", () =>
      plane.manage(turn, `model/${path}`, { method: "POST", body: { messages } }),
    );
  await expectUnsent("egress_denied", () => plane.manage(turn, "model/chat/completions"));
});

test("no other agent, and no other workspace, has the model", async () => {
  const other = await plane.startTurn(await plane.addAgent("mail"));
  await expectUnsent("egress_denied", () => chat({ messages }, {}, other));
  await ops.change("workspace.create", { name: "other" });
  const elsewhere = await plane.startManagementTurn(ops, { workspace: "other" });
  await expectUnsent("egress_denied", () => chat({ messages }, {}, elsewhere));
  const { status, stderr } = await ops.run(["ask", "hello", "--workspace", "other"]);
  expect([status, stderr]).toEqual([3, expect.stringContaining("outturn model set")]);
});

test("A9 only an owner chooses the model, and only with a key that is sealed for its host", async () => {
  const admin = await plane.addPerson("second", ["admin"]);
  const terms = { ...model.terms, model: "another" };
  await expectRefused(plane, "forbidden", () => admin.propose("model.set", terms));
  await expectRefused(plane, "forbidden", () => admin.propose("model.remove", {}));
  await expectRefused(plane, "host_not_bound", () =>
    ops.propose("model.set", { ...terms, url: "https://a.test/v1" }),
  );
  for (const url of [
    "model.test",
    "https://key@model.test",
    "https://model.test?key=1",
    "https://outturn-manage",
  ])
    await expectRefused(plane, "invalid_input", () => ops.propose("model.set", { ...terms, url }));
  await expectRefused(plane, "invalid_input", () =>
    ops.propose("model.set", { url: "http://a.test", model: "a" }),
  );
});

test("the commands set, show and remove it, and the card says where things will go", async () => {
  const workspace = ["--workspace", "other"];
  const words = [
    "model",
    "set",
    "https://Models.Example.com/v1/chat/completions/",
    "--model",
    "large",
    ...workspace,
  ];
  const { stderr } = await ops.run([...words, "--passphrase-file", ops.passphraseFile]);
  expect(stderr.replace(/\s+/g, " ")).toContain("is sent to models.example.com (domain example.com)");
  expect((await ops.json(["model", "show", ...workspace])).model.url).toBe("https://models.example.com/v1");
  expect((await ops.signed(words)).changed).toBe(false);
  await ops.signed(["model", "remove", ...workspace]);
  expect((await ops.run(["model", "show", ...workspace])).stdout).toContain("There is none");
});

test("a private address needs --internal, and a revoked key cuts a reply that is under way", async () => {
  await ops.change("model.set", { ...model.terms, internal: false });
  await expectUnsent("address_denied", () => chat({ messages }));

  await sealCredential(plane, { name: "spare", hosts: ["model.test"] });
  await ops.change("model.set", { ...model.terms, credential: "spare" });
  model.script((response) => openStream(response).write(event(delta({ content: "Thinking" }))));
  const outcome = chat({ messages }).then(
    ({ status }) => status,
    () => "cut",
  );
  await eventually(() => expect(model.calls).toHaveLength(1));
  await ops.json(["credentials", "revoke", "spare"]);
  expect(["cut", 403]).toContain(await outcome);
  await expectUnsent("credential_revoked", () => chat({ messages }));
});

test("M8 someone else's transcript through any list, read, addition, removal or entry", async () => {
  const body = { messages: [{ role: "user", content: "A private plan" }] };
  const params = await ops.call("POST /v1/transcripts", { body });
  const owner = await plane.addPerson("second-owner", ["owner", "admin"]);
  const script = await serviceToken(ops, "auditor", ["workspace:read", "audit:read", "access:revoke"]);
  const secrets = new RegExp(`private plan|${params.id.slice(-8)}`);

  for (const token of [owner.token, script]) {
    for (const id of [params.id, params.id.slice(-8), "last"]) {
      const options = { token, params: { id } };
      await expectRefused(plane, "not_found", () => owner.call("GET /v1/transcripts/{id}", options));
      await expectRefused(plane, "not_found", () => owner.call("POST /v1/transcripts/{id}/remove", options));
      await expectRefused(plane, "not_found", () =>
        owner.call("POST /v1/transcripts/{id}/messages", { ...options, body }),
      );
    }
    await expectRefused(plane, "not_found", () =>
      owner.call("GET /v1/sessions/{id}/proposals", { token, params: turn }),
    );
    for (const path of ["transcripts", "audit?type=transcript"]) {
      const reply = await plane.api(`/v1/${path}`, { token });
      expect([reply.status, secrets.test(reply.text)], path).toEqual([200, false]);
    }
  }
  await expectRefused(plane, "forbidden", () => ops.call("POST /v1/transcripts", { token: script, body }));
  await expectRefused(plane, "not_found", () => plane.manage(turn, `transcripts/${params.id}`));
  expect((await owner.run(["transcripts", "show", params.id])).status).toBe(3);
  expect(JSON.stringify(await entriesOf(plane))).not.toContain("private plan");

  expect((await ops.call("GET /v1/transcripts/{id}", { params })).messages).toEqual(body.messages);
  await ops.json(["transcripts", "remove", params.id]);
  expect((await ops.json(["transcripts", "list"])).items).toEqual([]);
});

test("a transcript has a limit, and keeps no secret", async () => {
  const key = `ghp_${"a1B2".repeat(9)}`;
  const params = await ops.call("POST /v1/transcripts", {
    body: { messages: [{ role: "user", content: `Use ${key}` }] },
  });
  expect(JSON.stringify(await ops.call("GET /v1/transcripts/{id}", { params }))).not.toContain(key);
  const body = { messages: [{ role: "user", content: "word ".repeat(1_000_000) }] };
  await ops.call("POST /v1/transcripts/{id}/messages", { params, body });
  await expectRefused(plane, "too_large", () =>
    ops.call("POST /v1/transcripts/{id}/messages", { params, body }),
  );
});

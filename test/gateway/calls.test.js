import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import OpenAI from "openai";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { eventually } from "../support/command.js";
import { entriesOf, openCall, SECRET, startEgressPlane } from "../support/egress.js";
import { approve } from "../support/gates.js";
import { codeOf } from "../support/plane.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});
afterEach(() => vi.useRealTimers());

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

const declareRead = ({ host }, read) =>
  plane.ops.change("skill.publish", {
    files: {
      "SKILL.md": `---\nname: ${host}\nhosts: [${host}]\n---\n`,
      "read.md": `---\noperation: read\nread: ${read}\n---\n`,
    },
  });

const endless = (_call, response) =>
  response.writeHead(200, { "content-type": "text/event-stream" }).write("data: 1\n\n");

test("a read arrives as it was written, with the credential in place of the agent's token", async () => {
  const { call, upstream, turn, host, credential, agent } = await plane.addService();
  const headers = {
    "x-api-key": turn.turn_token,
    "x-trace": ["a", "b"],
    connection: "close, x-hop",
    "x-hop": "1",
    "x-forwarded-for": "10.0.0.1",
    range: "bytes=0-3",
    prefer: "wait=5, return=minimal",
    "outturn-confirmation": "yes",
    "accept-encoding": "zstd",
  };
  const reply = await call("/a%2Fb/c?q=%20x&q=2", { headers });
  expect(reply).toMatchObject({ status: 206, text: '{"ok', headers: { "content-range": "bytes 0-3/11" } });
  expect(upstream.calls[0]).toMatchObject({ method: "GET", path: "/a%2Fb/c?q=%20x&q=2", servername: host });
  expect(upstream.calls[0].headers).toEqual({
    host: `${host}:${upstream.port}`,
    connection: "keep-alive",
    authorization: `Bearer ${SECRET}`,
    "accept-encoding": "identity",
    "x-trace": "a, b",
    prefer: "return=minimal",
  });
  expect((await entriesOf(plane)).findLast(({ type }) => type === "call.read")).toMatchObject({
    agent: agent.name,
    person: "ops",
    session: turn.id,
    method: "GET",
    path: "/a%2Fb/c",
    decision: "allow",
    credential: credential.id,
  });
  await call();
  expect(upstream.connections).toBe(1);
});

test("the token is taken from wherever a client puts its key, and never sent on", async () => {
  const { call, upstream, turn } = await plane.addService({ credential: null });
  const token = turn.turn_token;
  const basic = `Basic ${Buffer.from(`x:${token}`).toString("base64")}`;
  const ways = [
    { "x-api-key": token },
    { "api-key": token },
    { authorization: `token ${token}` },
    { authorization: basic },
  ];
  for (const headers of ways) expect(await codeOf(call("/", { token: undefined, headers }))).toBe("allowed");
  for (const { headers } of upstream.calls)
    expect(Object.keys(headers).sort()).toEqual(["accept-encoding", "connection", "host"]);
  expect(await codeOf(call("/", { headers: { "x-other": plane.ops.token } }))).toBe(
    "credential_header_refused",
  );
  expect(await codeOf(call(`/?key=${token}`))).toBe("invalid_input");
  expect(await call("/", { token: undefined })).toMatchObject({
    status: 401,
    headers: { "outturn-refusal": "not_logged_in" },
  });
  expect(upstream.calls).toHaveLength(ways.length);
});

test("M3 a credential of the agent's own is refused, unless the rule passes it through", async () => {
  const strict = await plane.addService({ credential: { header: "x-books", prefix: undefined } });
  const names = [
    ...["x-api-key", "x-auth-token", "x-books", "x_books", "proxy-authorization"],
    ...["x-api-token", "x-vault-token", "x-auth-key", "ocp-apim-subscription-key"],
  ];
  const { turn_token: second } = await plane.startTurn(strict.agent);
  for (const headers of [
    ...names.map((name) => ({ [name]: "mine" })),
    ...["x-api-key", "x-note", "proxy-authorization"].map((name) => ({ [name]: second })),
    { connection: "x-api-key", "x-api-key": "mine" },
    { cookie: "session=mine" },
    { cookie: "lb=node7; s=0f3a9c1d77e2b845" },
    { "x-identity": "Bearer 0f3a9c1d77e2b845" },
  ]) {
    expect(await codeOf(strict.call("/", { headers })), Object.keys(headers)[0]).toBe(
      "credential_header_refused",
    );
  }
  expect(strict.upstream.calls).toEqual([]);
  const ordinary = {
    "x-csrf-token": "4",
    "lock-token": "<5>",
    "idempotency-key": "1",
    "x-next-page-token": "2",
    "x-amz-client-request-token": "3",
  };
  await strict.call("/", { headers: ordinary });
  expect(strict.upstream.calls[0].headers).toMatchObject(ordinary);

  const { call, upstream, turn } = await plane.addService({
    credential: null,
    rule: { passthrough_auth: true },
  });
  await call("/", { token: "mine", headers: { "x-api-key": turn.turn_token, range: "bytes=0-3" } });
  expect(upstream.calls[0].headers).toMatchObject({ authorization: "Bearer mine", range: "bytes=0-3" });
  expect(upstream.calls[0].headers).not.toHaveProperty("x-api-key");
});

test("links that stay on the host lead back through the gateway, and an upstream cannot speak for it", async () => {
  const { call, upstream, host, prefix } = await plane.addService();
  const [own, base] = [`https://${host}:${upstream.port}`, plane.gatewayUrl + prefix];
  upstream.handler = (_call, response) =>
    response
      .writeHead(301, {
        location: "/moved?x=1",
        link: `<${own}/items?page=2>; rel="next", <https://${host}.example/x>; rel="help"`,
        "outturn-refusal": "approval_required",
      })
      .end();
  const { headers } = await call();
  expect(headers.location).toBe(`${base}/moved?x=1`);
  expect(headers.link).toBe(`<${base}/items?page=2>; rel="next", <https://${host}.example/x>; rel="help"`);
  expect(headers).not.toHaveProperty("outturn-refusal");
});

test("HEAD keeps its length, and a host's error is passed on and recorded", async () => {
  const { call } = await plane.addService({
    handler: ({ path }, response) =>
      response.writeHead(path === "/" ? 200 : 404, { "content-length": 4 }).end("gone"),
  });
  expect(await call("/", { method: "HEAD" })).toMatchObject({ text: "", headers: { "content-length": "4" } });
  expect(await call("/missing")).toMatchObject({ status: 404, text: "gone" });
  expect((await entriesOf(plane)).at(-1)).toMatchObject({ type: "call.answered", upstream_status: 404 });
});

test("plain HTTP reaches an internal host", async () => {
  const { call, upstream } = await plane.addService({ rule: { http: true } });
  expect(await codeOf(call())).toBe("allowed");
  expect(upstream.calls[0].headers.authorization).toBe(`Bearer ${SECRET}`);
});

test("a body past the limit for gated writes streams both ways, byte for byte", async () => {
  const service = await plane.addService({
    handler: ({ body }, response) => response.setHeader("content-type", "application/zip").end(body),
  });
  await declareRead(service, "POST /echo");
  const body = randomBytes(12 * 1024 * 1024);
  for (const headers of [
    { expect: "100-continue", "content-length": body.length },
    { "transfer-encoding": "chunked" },
  ])
    expect(sha256((await service.call("/echo", { method: "POST", body, headers })).bytes)).toBe(sha256(body));
});

test("a reader that stops holds the upstream back, and one that hangs up ends its call", async () => {
  const chunk = Buffer.alloc(1024 * 1024);
  let [sent, ended] = [0, false];
  const { prefix, turn } = await plane.addService({
    handler: (_call, response) =>
      pipeline(function* () {
        for (; sent < 1024; sent++) yield chunk;
      }, response).catch(() => (ended = true)),
  });
  const outgoing = request(plane.gatewayUrl + prefix, { headers: { "x-api-key": turn.turn_token } }).end();
  await once(outgoing, "response");
  for (let before = -1; before !== sent; ) {
    before = sent;
    await plane.ops.call("GET /v1/status");
  }
  expect(sent).toBeLessThan(100);
  outgoing.destroy();
  await eventually(() => expect(ended).toBe(true));
  expect((await entriesOf(plane)).at(-1).type).toBe("call.read");
});

test("an upstream that fails gives a refusal, or a reply that is plainly broken off", async () => {
  const service = await plane.addService({ handler: (_call, response) => response.destroy() });
  await declareRead(service, "POST /search");
  expect(await service.call()).toMatchObject({
    status: 502,
    headers: { "outturn-refusal": "upstream_failed" },
  });

  let cutShort;
  service.upstream.handler = (_call, response) => {
    response.write("part\n");
    cutShort = () => response.destroy();
  };
  const open = await openCall(plane, service.prefix, service.turn.turn_token);
  cutShort();
  expect(await open.rest).toBe("cut");

  await service.upstream.close();
  const outgoing = request(`${plane.gatewayUrl}${service.prefix}/search`, {
    method: "POST",
    headers: { "x-api-key": service.turn.turn_token, "content-type": "text/plain" },
  });
  outgoing.write("an upload that is still going on");
  const [reply] = await once(outgoing, "response");
  expect(JSON.parse(Buffer.concat(await Readable.from(reply).toArray())).code).toBe("upstream_failed");
  outgoing.destroy();
});

test("the openai client streams a reply, given only a base URL and the turn token", async () => {
  let seen;
  const service = await plane.addService({
    async handler(_call, response) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (const content of ["Hello", " there", "."]) {
        // The next event is sent only once the client has this one, so nothing may hold it back.
        const arrived = new Promise((resolve) => (seen = resolve));
        response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`);
        await arrived;
      }
      response.end('data: {"choices":[],"usage":{"total_tokens":9}}\n\ndata: [DONE]\n\n');
    },
  });
  await declareRead(service, "POST /v1/chat/completions");
  const client = new OpenAI({ baseURL: `${service.rule.base_url}/v1`, apiKey: service.turn.turn_token });
  const asked = { model: "m", messages: [{ role: "user", content: "Hi" }], max_tokens: 5, stream: true };
  const parts = [];
  for await (const { choices, usage } of await client.chat.completions.create(asked)) {
    parts.push(choices[0]?.delta.content ?? usage.total_tokens);
    seen();
  }
  expect(parts).toEqual(["Hello", " there", ".", 9]);
  expect(JSON.parse(service.upstream.calls[0].body)).toEqual(asked);
  expect(service.upstream.calls[0].headers.authorization).toBe(`Bearer ${SECRET}`);
});

test("an approved write runs to its answer, and is recorded, though the agent hangs up", async () => {
  let held;
  const service = await plane.addService({ handler: (_call, response) => (held = response) });
  const files = { "SKILL.md": `---\nname: ${service.host}\nhosts: [${service.host}]\n---\n` };
  await plane.ops.change("skill.publish", { files, turn_writes_on: true });
  const headers = { "x-api-key": service.turn.turn_token };
  await approve(plane.ops, (await service.call("/pay", { method: "POST" })).json.approval);
  const outgoing = request(`${plane.gatewayUrl}${service.prefix}/pay`, {
    method: "POST",
    headers,
    agent: false,
  });
  outgoing.on("error", () => {}).end();
  await eventually(() => expect(held).toBeDefined());
  await new Promise((resolve) => outgoing.destroy().once("close", resolve));
  await plane.gateway("/healthz");
  held.writeHead(201).end();
  await eventually(async () =>
    expect((await entriesOf(plane)).at(-1)).toMatchObject({
      type: "call.answered",
      path: "/pay",
      upstream_status: 201,
    }),
  );
});

test("ordinary data arrives unchanged", async () => {
  const body = `{"id":9007199254740993,"max_tokens":5,"next_page_token":"Zm9vYmFy","n":1.10,"sha":"${sha256("")}","name":"é世"}`;
  const { call } = await plane.addService({
    handler: (_call, response) => response.setHeader("content-type", "application/json").end(body),
  });
  expect((await call()).text).toBe(body);
});

const ENDINGS = {
  frozen: ({ agent }) => plane.ops.freeze({ scope: "agent", scope_id: agent.name }),
  agent_inactive: ({ agent }) => plane.ops.call("POST /v1/agents/{name}/suspend", { params: agent }),
  turn_ended: ({ turn }) => plane.ops.call("POST /v1/sessions/{id}/end", { params: turn }),
  egress_denied: ({ rule }) =>
    plane.ops.call("POST /v1/egress-rules/{rule}/remove", { params: { rule: rule.id } }),
  credential_revoked: ({ credential }) =>
    plane.ops.call("POST /v1/credentials/{name}/revoke", { params: credential }),
};

test.each(Object.keys(ENDINGS))(
  "an open stream is cut when its agent would be refused with %s",
  async (code) => {
    const [service, bystander] = [
      await plane.addService({ handler: endless }),
      await plane.addService({ handler: endless }),
    ];
    const open = await openCall(plane, service.prefix, service.turn.turn_token);
    const other = await openCall(plane, bystander.prefix, bystander.turn.turn_token);
    await eventually(() => expect(open.received).toBe("data: 1\n\n"));
    await ENDINGS[code](service);
    expect(await open.rest).toBe("cut");
    await eventually(async () =>
      expect((await entriesOf(plane)).at(-1)).toMatchObject({
        type: "call.refused",
        agent: service.agent.name,
        code,
      }),
    );
    expect(other.reply.destroyed).toBe(false);
    other.reply.destroy();
  },
);

test.each([
  ["fails", () => Promise.resolve()],
  ["does not answer", (stream) => stream.rest],
])("an open stream is cut when the database %s, and calls work again afterwards", async (_, silence) => {
  const { call, prefix, turn, upstream } = await plane.addService({ handler: endless });
  const open = await openCall(plane, prefix, turn.turn_token);
  await eventually(() => expect(open.received).toBe("data: 1\n\n"));
  // A driver gives up in the end. Here it does so only once the stream is over.
  const acquire = () => silence(open).then(() => Promise.reject(new Error("The disk is gone")));
  const outage = vi.spyOn(plane.store.backend.readers, "acquireConnection").mockImplementation(acquire);
  expect(await open.rest.finally(() => outage.mockRestore())).toBe("cut");
  upstream.handler = (_call, response) => response.end();
  expect(await codeOf(call())).toBe("allowed");
});

test("a freeze answers a call that still waits for its upstream", async () => {
  const service = await plane.addService({ handler: () => {} });
  const waiting = codeOf(service.call());
  await eventually(() => expect(service.upstream.calls).toHaveLength(1));
  await ENDINGS.frozen(service);
  expect(await waiting).toBe("frozen");
});

test("an agent key gets one turn an hour, and works again after a lift", async () => {
  const { call, agent, upstream, prefix } = await plane.addService();
  const byKey = () => codeOf(call("/", { token: agent.key }));
  const turns = async () =>
    new Set(
      (await entriesOf(plane))
        .filter((entry) => entry.type === "call.read" && entry.agent === agent.name)
        .map(({ session }) => session),
    );
  expect(await Promise.all([byKey(), byKey(), byKey()])).toEqual(["allowed", "allowed", "allowed"]);
  expect((await turns()).size).toBe(1);

  upstream.handler = (arrived, response) =>
    arrived.path === "/stream" ? endless(arrived, response) : response.end();
  const open = await openCall(plane, `${prefix}/stream`, agent.key);
  const lapsing = await openCall(plane, `${prefix}/stream`, (await plane.startTurn(agent)).turn_token);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 61 * 60_000 });
  expect(await lapsing.rest).toBe("cut");
  expect(open.reply.destroyed).toBe(false);
  expect(await byKey()).toBe("allowed");
  expect((await turns()).size).toBe(3);

  const freeze = await ENDINGS.frozen({ agent });
  expect(await byKey()).toBe("frozen");
  expect(await open.rest).toBe("cut");
  await plane.ops.vote(freeze);
  expect(await byKey()).toBe("allowed");
  expect((await turns()).size).toBe(4);
});

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { openGatewayTunnel } from "../../src/lib/client/tunnel.ts";
import { atEnd, eventually } from "../support/command.js";
import { entriesOf, sealCredential, startEgressPlane } from "../support/egress.js";
import { fileWith } from "../support/host.js";
import { codeOf } from "../support/plane.js";
import { onPostgres } from "../support/postgres.js";
import { expectRefused, skillFiles } from "../support/refusals.js";

let plane;
let count = 0;
beforeAll(async () => {
  plane = await startEgressPlane();
});

const echo = (socket) => socket.pipe(socket);

/** A TCP server on loopback, and an agent with a tunnel to it. */
async function addTunnel({ serve = echo, rule, on = plane } = {}) {
  const sockets = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    serve(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => server.close());
  const agent = await on.addAgent(`tunneller-${++count}`);
  const place = { host: "db.test", port: server.address().port };
  const request = { agent: agent.name, ...place, internal: true, tunnel: true, ...rule };
  const added = await on.ops.change("egress.add", request);
  const { turn_token: token, id: session } = await on.startTurn(agent);
  const open = async (to = place) =>
    (await openGatewayTunnel({ url: on.gatewayUrl, token }, to)).on("error", () => {});
  return { agent, place, request, rule: added, token, session, sockets, open, server };
}

const entriesAbout = async ({ agent }, type) =>
  (await entriesOf(plane)).filter((entry) => entry.agent === agent.name && entry.type === type);

test("a tunnel carries any bytes whole, each way ends by itself, and it is recorded", async () => {
  const serve = async (socket) => {
    socket.write("hello");
    const parts = [];
    socket.on("data", (part) => parts.push(part)).on("end", () => socket.end(Buffer.concat(parts)));
  };
  const db = await addTunnel({ serve });
  const sent = randomBytes(3_000_000);
  const received = await buffer((await db.open()).end(sent));
  expect(received.equals(Buffer.concat([Buffer.from("hello"), sent]))).toBe(true);

  const about = { host: `db.test:${db.place.port}`, session: db.session };
  expect(await entriesAbout(db, "tunnel.opened")).toMatchObject([{ ...about, decision: "allow" }]);
  await eventually(async () =>
    expect(await entriesAbout(db, "tunnel.closed")).toMatchObject([
      { ...about, bytes_sent: sent.length, bytes_received: received.length },
    ]),
  );
});

test("a host that has finished sending still gets what the agent sends", async () => {
  const db = await addTunnel({ serve: (socket) => socket.end("bye") });
  const tunnel = await db.open();
  await once(tunnel.resume(), "end");
  tunnel.end("late");
  expect(await text(db.sockets[0])).toBe("late");
});

test.each([
  ["a freeze", "frozen", ({ agent }) => plane.ops.freeze({ scope: "agent", scope_id: agent.name })],
  [
    "removing the rule",
    "egress_denied",
    ({ rule }) => plane.ops.call("POST /v1/egress-rules/{rule}/remove", { params: { rule: rule.id } }),
  ],
  [
    "a rule for calls in its place",
    "egress_denied",
    ({ request }) => plane.ops.change("egress.add", { ...request, tunnel: false }),
  ],
])("%s cuts a tunnel at both ends, and no other opens", async (_, code, stop) => {
  const db = await addTunnel();
  const tunnel = await db.open();
  tunnel.write("ping");
  await once(tunnel, "data");
  const ended = Promise.all([once(tunnel, "end"), once(db.sockets[0], "close")]);
  await stop(db);
  await ended;
  tunnel.destroy();
  expect(await codeOf(db.open())).toBe(code);
  expect(db.sockets).toHaveLength(1);
  await eventually(async () => expect(await entriesAbout(db, "tunnel.closed")).toMatchObject([{ code }]));
});

test("G1 a tunnel needs a tunnel rule of that agent, and a tunnel rule passes no call", async () => {
  const db = await addTunnel();
  const api = await plane.addService();
  const as = (token, place) => openGatewayTunnel({ url: plane.gatewayUrl, token }, place);
  const served = { host: api.host, port: api.upstream.port };
  await expectRefused(plane, "egress_denied", () => as(api.turn.turn_token, db.place));
  await expect(as(api.turn.turn_token, served)).rejects.toMatchObject({
    message: expect.stringContaining(`add ${api.host}:${served.port} --agent ${api.agent.name} --tunnel`),
    details: served,
  });
  expect(await codeOf(as((await plane.startManagementTurn()).turn_token, db.place))).toBe("egress_denied");
  await expectRefused(plane, "wrong_audience", () => as(plane.ops.token, db.place));
  await expectRefused(plane, "invalid_token", () => as("nonsense", db.place));
  await expectRefused(plane, "invalid_input", () => db.open({ host: "db.test", port: 0 }));
  for (const method of ["GET", "POST"]) {
    const call = () => plane.gateway(`/to/db.test:${db.place.port}/`, { method, token: db.token });
    await expectRefused(plane, "egress_denied", call);
  }
  expect([db.sockets.length, api.upstream.connections]).toEqual([0, 0]);
  expect(await entriesAbout(api, "call.refused")).toMatchObject([
    { method: "CONNECT" },
    { method: "CONNECT" },
  ]);
  expect(await text((await as(db.agent.key, db.place)).end("by key"))).toBe("by key");
});

test("G2 a tunnel's address is checked like any other", async () => {
  const db = await addTunnel({ rule: { internal: false } });
  expect(await codeOf(db.open())).toBe("address_denied");
  expect(db.sockets).toEqual([]);
  for (const url of [plane.url, plane.gatewayUrl, ...(onPostgres ? [plane.database] : [])]) {
    const own = { host: "127.0.0.1", port: Number(new URL(url).port) };
    await plane.ops.change("egress.add", { ...db.request, ...own, internal: true });
    expect(await codeOf(db.open(own))).toBe("address_denied");
  }
});

test("a request for a tunnel that has a body opens none", async () => {
  const db = await addTunnel();
  const headers = { connection: "upgrade", upgrade: "outturn-tunnel", "content-length": 2 };
  const ask = () =>
    plane.gateway(`/tunnel/db.test:${db.place.port}`, { token: db.token, headers, body: "hi" });
  await expectRefused(plane, "not_found", ask);
  expect(db.sockets).toEqual([]);
});

test("a host that is down is named as the cause", async () => {
  const db = await addTunnel();
  await new Promise((closed) => db.server.close(closed));
  await expect(db.open()).rejects.toMatchObject({
    code: "upstream_failed",
    message: /refused the connection/,
  });
});

test("a gateway that serves TLS carries tunnels too", async () => {
  const other = await startEgressPlane();
  const { token, place } = await addTunnel({ on: other });
  const { cert, key } = other.authority.issue(["localhost"]);
  await other.reconfigure({ tls_cert: fileWith(cert), tls_key: fileWith(key) });
  const url = `https://localhost:${new URL(other.gatewayUrl).port}`;
  expect(await codeOf(openGatewayTunnel({ url, token }, place))).toBe("unreachable");
  const tunnel = await openGatewayTunnel({ url, token, caFile: other.authority.caFile }, place);
  expect(await text(tunnel.end("ping"))).toBe("ping");
});

test("a plane that stops closes its tunnels", async () => {
  const other = await startEgressPlane();
  const db = await addTunnel({ on: other });
  const received = text(await db.open());
  await other.stop();
  expect(await received).toBe("");
  expect(await codeOf(db.open())).toBe("unreachable");
});

test("a tunnel's card says what is given up, and it takes one port and no other option", async () => {
  const { name: agent } = await plane.addAgent("carded");
  await plane.ops.change("skill.publish", { files: skillFiles("books") });
  const words = ["egress", "add", "books.example.com:443", "--agent", agent, "--tunnel", "--dry-run"];
  const card = (await plane.ops.run(words)).stderr.replace(/\s+/g, " ");
  expect(card).toContain("let agent carded open tunnels to books.example.com:443");
  expect(card).toContain("with no gate, approval or redaction");
  expect(card).toContain("the gates of skill books do not apply");

  await sealCredential(plane, { name: "db", hosts: ["db.example.com"] });
  const request = { agent, host: "db.example.com", port: 5432, tunnel: true };
  for (const wrong of [
    { port: undefined },
    { host: "*.example.com" },
    { credentials: ["db"] },
    { passthrough_auth: true },
    { internal: true, http: true },
    { wait: "1m" },
  ])
    await expectRefused(plane, "invalid_input", () =>
      plane.ops.propose("egress.add", { ...request, ...wrong }),
    );
  expect(await plane.ops.change("egress.add", request)).toMatchObject({ tunnel: true, base_url: null });
  expect(await plane.ops.propose("egress.add", request)).toBeNull();
});

test("an agent is told its own rules, as they were written", async () => {
  const { agent, place, token } = await addTunnel();
  const rules = ["localhost", "127.0.0.1", "[::1]"].map((host) => ({ host, port: 8080, tunnel: false }));
  for (const rule of rules)
    await plane.ops.change("egress.add", { agent: agent.name, ...rule, internal: true });
  expect((await plane.gateway("/turn/routes", { token })).json).toEqual({
    items: [{ ...place, tunnel: true }, ...rules],
  });
});

import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { request as requestOverTls } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { MAX_OPEN_PER_ADDRESS } from "../../src/lib/server/anonymous-limiter.ts";
import { admitsPeer } from "../../src/lib/server/http-server.ts";
import { atEnd, eventually, outturn, scratchFolder, startOutturn } from "../support/command.js";
import { fileWith, newPath } from "../support/host.js";
import { newKey, Person } from "../support/person.js";
import { codeOf, startPlane } from "../support/plane.js";
import { freePort, onPostgres } from "../support/postgres.js";
import { createAuthority } from "../support/tls.js";

const onServer = (words, home = scratchFolder()) =>
  outturn([...words, "--json"], { env: { OUTTURN_HOME: home } });

test.skipIf(onPostgres)(
  "init --founder-key serves TLS at a public URL, and makes no private key",
  async () => {
    const authority = createAuthority();
    atEnd(authority.remove);
    const { cert, key } = authority.issue(["localhost"]);
    const [ops, data, home, port] = [
      await Person.create("ops"),
      newPath(),
      scratchFolder(),
      await freePort(),
    ];
    atEnd(() => onServer(["plane", "stop", "--data", data]));
    const { json: plane } = await onServer(
      [
        ...["init", "--name", "ops", "--founder-key", ops.key.line, "--data", data],
        ...["--port", String(port), "--gateway-port", "0", "--public-url", `https://localhost:${port}`],
        ...["--tls-cert", fileWith(cert), "--tls-key", fileWith(key)],
      ],
      home,
    );
    expect(readdirSync(home)).toEqual(["data-folders.json"]);
    expect((await onServer(["plane", "status", "--data", data])).json).toMatchObject({
      running: true,
      url: plane.url,
    });

    await ops.signed([
      ...plane.login_command.split(" ").slice(1),
      "--ca-file",
      authority.caFile,
      "--no-keychain",
    ]);
    const turn = await ops.json(["sessions", "start", "--agent", "admin"]);
    const status = async (url, token) => {
      const headers = token && { authorization: `Bearer ${token}` };
      const [reply] = await once(
        requestOverTls(url, { ca: authority.ca, headers, agent: false }).end(),
        "response",
      );
      return reply.resume().statusCode;
    };
    expect(await status(`${turn.gateway_url}/to/outturn-manage/v1/manage/skills`, turn.turn_token)).toBe(200);
    expect(await status(`${plane.url}/metrics`)).toBe(401);
    expect(await status(`${plane.url}/metrics`, (await ops.json(["token"])).token)).toBe(200);
  },
);

test.skipIf(onPostgres).for([
  [["--listen", "0.0.0.0"], /beyond loopback needs TLS/],
  [["--public-url", "http://outturn.example.com"], /must be an https URL/],
  [["--proxy", "10.0.0.0/8", "--public-url", "https://outturn.example.com"], /--gateway-public-url/],
  [["--tls-cert", "package.json", "--tls-key", "package.json"], /must be a PEM certificate/],
])("init %j is refused before anything is made", async ([words, message]) => {
  const data = newPath();
  const result = await onServer([
    "init",
    "--name",
    "ops",
    "--founder-key",
    newKey().line,
    "--data",
    data,
    ...words,
  ]);
  expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(existsSync(data)).toBe(false);
});

test("behind a proxy only its addresses and loopback may connect", () => {
  const admits = admitsPeer(["10.1.0.0/16", "192.0.2.7", "fd00::/8"]);
  const allowed = ["10.1.2.3", "::ffff:10.1.2.3", "192.0.2.7", "fd00::1", "127.0.0.1", "::1"];
  expect([...allowed, "10.2.0.1", "192.0.2.8", "2001:db8::1", ""].filter(admits)).toEqual(allowed);
});

test("callers with no token are limited by their address, and cannot hold up a freeze", async () => {
  const plane = await startPlane();
  const { ops } = plane;
  await plane.reconfigure({
    proxies: ["127.0.0.1"],
    public_url: "https://a.test",
    gateway_public_url: "https://b.test",
  });
  const unfinished =
    "POST /v1/login HTTP/1.1\r\nHost: a\r\nX-Forwarded-For: 192.0.2.1\r\nContent-Length: 99\r\n\r\n{";
  const sockets = Array.from({ length: MAX_OPEN_PER_ADDRESS }, () =>
    connect(new URL(plane.url).port, "127.0.0.1"),
  );
  for (const socket of sockets) socket.on("error", () => {}).write(unfinished);
  const from = (address) => codeOf(plane.api("/readyz", { headers: { "x-forwarded-for": address } }));
  await eventually(async () => expect(await from("192.0.2.1")).toBe("too_many"));
  expect(await from("192.0.2.2")).toBe("allowed");
  expect(await ops.freeze(undefined, { headers: { "x-forwarded-for": "192.0.2.1" } })).toMatchObject({
    state: "active",
  });

  for (const socket of sockets) socket.destroy();
  await eventually(async () => expect(await from("192.0.2.1")).toBe("allowed"));
  expect(await codeOf(plane.api("/v1/login", { method: "POST", body: "x".repeat(200_000) }))).toBe(
    "too_large",
  );
});

test("a freeze goes ahead of the writes that wait", async () => {
  const { store } = await startPlane();
  const order = [];
  const writes = Array.from({ length: 1000 }, () => store.write(async () => order.push("other")));
  await Promise.all([...writes, store.writeUrgent(async () => order.push("freeze"))]);
  expect(order[0]).toBe("freeze");
});

test("metrics count requests, refusals and freezes, and name nobody", async () => {
  const plane = await startPlane();
  const agent = await plane.addAgent("mail");
  await plane.ops.freeze();
  await codeOf(plane.startTurn(agent));
  const { text: metrics, headers } = await plane.api("/metrics");
  expect(headers["content-type"]).toContain("version=0.0.4");
  expect(metrics.split("\n")).toEqual(
    expect.arrayContaining([
      "outturn_storage_up 1",
      "outturn_freezes_active 1",
      'outturn_refusals_total{code="frozen"} 1',
      "# TYPE outturn_request_duration_seconds histogram",
      'outturn_request_duration_seconds_bucket{le="+Inf",role="gateway",status="403"} 1',
      'outturn_request_duration_seconds_count{role="gateway",status="403"} 1',
    ]),
  );
  expect(metrics).not.toMatch(/mail|\bops\b/);
  expect((await plane.gateway("/metrics")).status).toBe(404);
});

test("on SIGTERM a request under way is finished, and the log is JSON lines", async () => {
  const plane = await startPlane();
  await plane.stop();
  const { child, finished } = startOutturn(["plane", "serve", "--data", plane.data], {
    env: { OUTTURN_HOME: scratchFolder() },
  });
  await eventually(() => readFileSync(join(plane.data, "plane.pid")));
  const headers = { authorization: `Bearer ${plane.ops.token}`, expect: "100-continue" };
  const freezing = request(`${plane.url}/v1/freezes`, { method: "POST", headers, agent: false });
  await once(freezing, "continue");
  child.kill("SIGTERM");
  await eventually(() => expect(plane.api("/healthz")).rejects.toThrow());
  const [reply] = await once(freezing.end('{"scope": "global"}'), "response");
  expect(JSON.parse(await text(reply))).toMatchObject({ state: "active" });

  const { status, stderr } = await finished;
  expect(status).toBe(0);
  expect(
    stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).event),
  ).toEqual(["serving", "stopping", "stopped"]);
});

test("HEAD is answered like GET, with no body", async () => {
  const plane = await startPlane();
  const head = (send, path) => send(path, { method: "HEAD" }).then(({ status, text }) => [status, text]);
  for (const path of ["/healthz", "/readyz"]) {
    expect([await head(plane.api, path), await head(plane.gateway, path)]).toEqual([
      [200, ""],
      [200, ""],
    ]);
  }
  expect(await head(plane.api, "/metrics")).toEqual([200, ""]);
  expect(await head(plane.api, "/v1/events")).toEqual([401, ""]);
});

test("a body that is not UTF-8 or not JSON is refused as that, with no advice about files", async () => {
  const plane = await startPlane();
  const refusal = async (body) =>
    (await plane.api("/v1/freezes/check", { method: "POST", token: plane.ops.token, body })).json.detail;
  expect(await refusal(Buffer.from([0x7b, 0xff, 0x7d]))).toBe(
    "The body is not valid UTF-8. Send it in that encoding.",
  );
  expect(await refusal('{"reason":"\0"}')).toMatch(/^The body is not valid JSON/);
});

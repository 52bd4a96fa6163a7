import { once } from "node:events";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Outbound } from "../../src/lib/net/outbound.ts";
import { createAuthority } from "../support/tls.js";
import { startProxy, startUpstream } from "../support/upstream.js";

const PUBLIC = "93.184.216.34";
const authority = createAuthority();
const tls = authority.issue(["api.test", "127.0.0.1"]);
afterAll(() => authority.remove());
afterEach(() => vi.unstubAllEnvs());

function closedAfter(thing) {
  onTestFinished(() => thing.close());
  return thing;
}

/** `api.test` seems public, but the dialler only ever connects to loopback. */
async function setUp(handler, options = {}) {
  const upstream = closedAfter(await startUpstream({ tls, handler }));
  const dialled = [];
  const dialler = (address, port) => {
    dialled.push(address);
    return connect(port, "127.0.0.1");
  };
  const defaults = { env: {}, caFile: authority.caFile, resolver: async () => [PUBLIC], dialler };
  const outbound = closedAfter(new Outbound({ ...defaults, ...options }));
  const base = {
    host: "api.test",
    port: upstream.port,
    tls: true,
    internal: false,
    method: "GET",
    path: "/",
  };
  return { upstream, dialled, outbound, call: (request) => outbound.request({ ...base, ...request }) };
}

const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe("a call", () => {
  test("does not wait for another call's connection", async () => {
    const lookups = [new Promise(() => {}), [PUBLIC]];
    const { call } = await setUp(undefined, {
      resolver: async () => lookups.shift(),
      timeouts: { connectMs: 600_000 },
    });
    call().catch(() => {});
    expect((await call()).status).toBe(200);
  });

  test("goes to the vetted address under its name, with the path as given", async () => {
    const { upstream, dialled, call } = await setUp();
    const path = "//a/../%2e%2E/b?x=%2f&y=a|b";
    const reply = await call({
      method: "POST",
      path,
      headers: { Host: "other.test" },
      body: Buffer.from("hi"),
    });
    expect([reply.status, reply.whole().toString()]).toEqual([200, '{"ok":true}']);
    expect(dialled).toEqual([PUBLIC]);
    expect(upstream.calls).toMatchObject([
      {
        path,
        servername: "api.test",
        headers: { host: `api.test:${upstream.port}` },
        body: Buffer.from("hi"),
      },
    ]);
  });

  test("is vetted again on each new connection", async () => {
    const answers = [[PUBLIC], ["127.0.0.1"]];
    const { dialled, call } = await setUp((_, response) => response.setHeader("connection", "close").end(), {
      resolver: async () => answers.shift(),
    });
    await call();
    expect((await failureOf(call())).code).toBe("address_denied");
    expect(dialled).toEqual([PUBLIC]);
  });

  test("reuses a connection, but never an internal one for another rule", async () => {
    const { upstream, call } = await setUp(undefined, { resolver: async () => ["127.0.0.1"] });
    for (let count = 0; count < 3; count++) await call({ internal: true }).then(() => sleep(10));
    expect(upstream.connections).toBe(1);
    expect((await failureOf(call())).code).toBe("address_denied");
  });

  test("works over plain HTTP with the system's dialler", async () => {
    const { port } = closedAfter(await startUpstream());
    const { call } = await setUp(undefined, { dialler: undefined });
    expect((await call({ host: "127.0.0.1", port, tls: false, internal: true })).status).toBe(200);
  });

  test("hands a redirect back", async () => {
    const other = closedAfter(await startUpstream({ tls }));
    const { call } = await setUp((_, response) => response.writeHead(307, { location: other.url }).end());
    expect(await call()).toMatchObject({ status: 307, headers: { location: other.url } });
    expect(other.connections).toBe(0);
  });

  test("streams both ways and bounds what is read whole", async () => {
    const { call } = await setUp(({ body }, response) => response.end(body));
    const chunks = Array.from({ length: 40 }, (_, index) => Buffer.alloc(50_000, index));
    const echo = () => call({ method: "PUT", body: Readable.from(chunks) });
    const reply = await echo();
    await sleep(30);
    expect(reply.whole()).toBeUndefined();
    expect((await buffer(reply.body)).equals(Buffer.concat(chunks))).toBe(true);
    expect((await failureOf((await echo()).bytes(1024))).code).toBe("too_large");
  });

  test("keeps going when its pool is pushed out", async () => {
    let finish;
    const { call } = await setUp(
      (_, response) => {
        response.write("a");
        finish = () => response.end("b");
      },
      { resolver: async (name) => (name === "api.test" ? [PUBLIC] : []) },
    );
    const reply = await call();
    for (let index = 0; index < 300; index++) await failureOf(call({ host: `h${index}.test` }));
    finish();
    expect(String(await reply.bytes(10))).toBe("ab");
  });
});

describe("ending early", () => {
  test("a signal cuts an open stream with its reason", async () => {
    let closed;
    const { call } = await setUp((_, response) => {
      closed = once(response, "close");
      response.write("data: 1\n\n");
    });
    const freeze = new AbortController();
    const { body } = await call({ signal: freeze.signal });
    const reason = new Error("frozen");
    freeze.abort(reason);
    expect(await failureOf(buffer(body))).toBe(reason);
    await closed;
  });

  test("a call cancelled while connecting is never sent", async () => {
    const { upstream, call } = await setUp();
    const freeze = new AbortController();
    const pending = failureOf(call({ method: "POST", signal: freeze.signal }));
    freeze.abort();
    await pending;
    await sleep(100);
    expect(upstream.calls).toEqual([]);
  });

  test("silence is a timeout, before the headers or after", async () => {
    const { call } = await setUp(({ path }, response) => path === "/body" && response.write("a"), {
      timeouts: { headersMs: 500, idleMs: 500 },
    });
    const failures = await Promise.all(
      [call(), call({ path: "/body" }).then((r) => r.bytes(9))].map(failureOf),
    );
    expect(failures.map(({ code }) => code)).toEqual(["upstream_timeout", "upstream_timeout"]);
  });

  test("a reply that breaks off fails, and so does one open at close", async () => {
    const { call, outbound } = await setUp(({ path }, response) =>
      response.write("a", () => path === "/break" && response.destroy()),
    );
    expect((await failureOf(call({ path: "/break" }).then((r) => r.bytes(9)))).code).toBe("upstream_failed");
    const open = await call();
    await outbound.close();
    expect((await failureOf(open.bytes(9))).message).toContain("shutting down");
  });
});

describe("certificates", () => {
  test("an unknown authority names the fix, whatever the environment says", async () => {
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    const { upstream, call } = await setUp(undefined, { caFile: undefined });
    expect((await failureOf(call())).message).toMatch(/not trusted.*--ca-file.*NODE_EXTRA_CA_CERTS/);
    expect(upstream.calls).toEqual([]);
  });

  test.each(["other.test", PUBLIC])("one that is not for %s is refused", async (host) => {
    const { call } = await setUp();
    expect((await failureOf(call({ host }))).message).toContain("for another name");
  });
});

describe("a company proxy", () => {
  test.each([
    ["HTTP", undefined],
    ["HTTPS", tls],
  ])("over %s is asked for the vetted address", async (_, proxyTls) => {
    const proxy = closedAfter(await startProxy({ tls: proxyTls, credentials: "me:p@ss" }));
    const env = { https_proxy: proxy.url.replace("//", "//me:p%40ss@") };
    const { upstream, call } = await setUp(undefined, { env });
    expect((await call()).status).toBe(200);
    expect(proxy.calls).toMatchObject([{ target: `${PUBLIC}:${upstream.port}` }]);
    expect(upstream.calls[0].headers["proxy-authorization"]).toBeUndefined();
  });

  test("carries plain HTTP to an internal host", async () => {
    const [proxy, { port }] = (await Promise.all([startProxy(), startUpstream()])).map(closedAfter);
    const { call } = await setUp(undefined, {
      env: { HTTP_PROXY: proxy.url },
      resolver: async () => ["10.0.0.1"],
    });
    expect((await call({ port, tls: false, internal: true })).status).toBe(200);
    expect(proxy.calls).toMatchObject([{ target: `10.0.0.1:${port}` }]);
  });

  test("is named in errors without its password", async () => {
    const proxy = await startProxy({ credentials: "me:right" });
    const { call } = await setUp(undefined, { env: { HTTPS_PROXY: `me:planted@127.0.0.1:${proxy.port}` } });
    const refused = await failureOf(call());
    await proxy.close();
    expect(refused.message).toContain("407");
    for (const { message } of [refused, await failureOf(call())]) {
      expect(message).toContain(proxy.url);
      expect(message).not.toContain("planted");
    }
  });
});

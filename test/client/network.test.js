import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { ApiClient } from "../../src/lib/client/api-client.ts";
import { atEnd, outturn, scratchFolder } from "../support/command.js";
import { createAuthority } from "../support/tls.js";
import { startProxy, startUpstream } from "../support/upstream.js";

const EMPTY_LIST = { items: [], next: null };

let authority;
let mock;
let proxy;

beforeAll(async () => {
  authority = createAuthority();
  const handler = (_call, response) => response.end(JSON.stringify(EMPTY_LIST));
  mock = await startUpstream({ tls: authority.issue(["127.0.0.1", "plane.test"]), handler });
  proxy = await startProxy({ credentials: "me:hunter2" });
  for (const action of [authority.remove, mock.close, proxy.close]) atEnd(action);
});

const list = (url, env) =>
  outturn(["agents", "list", "--json"], {
    env: { OUTTURN_HOME: scratchFolder(), OUTTURN_URL: url, OUTTURN_TOKEN: "t", ...env },
  });

test("a private authority is refused until it is trusted, and nothing turns the check off", async () => {
  for (const env of [{}, { NODE_TLS_REJECT_UNAUTHORIZED: "0" }]) {
    const { status, json } = await list(mock.url, env);
    expect(status).toBe(5);
    expect(json.error.message).toMatch(/certificate.*OUTTURN_CA_FILE/);
  }
  expect(mock.calls).toEqual([]);
});

test("a private authority is trusted by Node's setting, by ours, or by one of the two", async () => {
  const other = createAuthority();
  atEnd(other.remove);
  for (const env of [
    { NODE_EXTRA_CA_CERTS: authority.caFile },
    { OUTTURN_CA_FILE: authority.caFile },
    { NODE_EXTRA_CA_CERTS: authority.caFile, OUTTURN_CA_FILE: other.caFile },
  ]) {
    expect((await list(mock.url, env)).json).toEqual(EMPTY_LIST);
  }
});

test("a remote plane is reached through the proxy, however it is spelled, and a local one directly", async () => {
  const [address, trust] = [`me:hunter2@127.0.0.1:${proxy.port}`, { OUTTURN_CA_FILE: authority.caFile }];
  for (const env of [
    { HTTPS_PROXY: `http://${address}` },
    { https_proxy: address, NO_PROXY: "other.test" },
  ]) {
    expect((await list(`https://plane.test:${mock.port}`, { ...trust, ...env })).json).toEqual(EMPTY_LIST);
  }
  expect((await list(mock.url, { ...trust, HTTPS_PROXY: address })).json).toEqual(EMPTY_LIST);
  expect(proxy.calls.map(({ target }) => target)).toEqual(Array(2).fill(`plane.test:${mock.port}`));
});

test("NODE_USE_ENV_PROXY sends no call for a local plane to the proxy", async () => {
  const [plain, trap] = [await startUpstream({ handler: mock.handler }), await startUpstream()];
  for (const { close } of [plain, trap]) atEnd(close);
  const env = { NODE_USE_ENV_PROXY: "1", HTTP_PROXY: trap.url, HTTPS_PROXY: trap.url };
  for (const { url } of [plain, mock])
    expect((await list(url, { ...env, OUTTURN_CA_FILE: authority.caFile })).json).toEqual(EMPTY_LIST);
  expect(trap.connections).toBe(0);
});

test("a proxy that speaks TLS is checked against the same authorities as the plane", async () => {
  const secure = await startProxy({ tls: authority.issue(["127.0.0.1"]) });
  atEnd(secure.close);
  const [url, env] = [`https://plane.test:${mock.port}`, { HTTPS_PROXY: secure.url }];
  const refused = await list(url, { ...env, NODE_TLS_REJECT_UNAUTHORIZED: "0" });
  expect([refused.json.error.message, secure.calls]).toEqual([expect.stringMatching(/certificate/), []]);
  expect((await list(url, { ...env, OUTTURN_CA_FILE: authority.caFile })).json).toEqual(EMPTY_LIST);
});

test("a plane that NO_PROXY names is reached directly, in either letter case", async () => {
  // Loopback never goes through a proxy, so the command is told that the name is there.
  const resolver = join(scratchFolder(), "resolver.cjs");
  writeFileSync(
    resolver,
    `const dns = require("node:dns"), { lookup } = dns;
     dns.lookup = (_name, ...rest) => lookup("127.0.0.1", ...rest);`,
  );
  const before = proxy.calls.length;
  for (const exemption of [{ NO_PROXY: "other.test, plane.test" }, { no_proxy: ".TEST" }]) {
    const { json } = await list(`https://plane.test:${mock.port}`, {
      NODE_OPTIONS: `--require ${JSON.stringify(resolver)}`,
      OUTTURN_CA_FILE: authority.caFile,
      // secretlint-disable-next-line -- made up for this test
      HTTPS_PROXY: `http://me:hunter2@127.0.0.1:${proxy.port}`,
      ...exemption,
    });
    expect(json).toEqual(EMPTY_LIST);
  }
  expect(proxy.calls).toHaveLength(before);
});

test("a proxy's refusal names the proxy, and not its password", async () => {
  const { status, stdout, stderr } = await list(`https://plane.test:${mock.port}`, {
    // secretlint-disable-next-line -- made up for this test
    HTTPS_PROXY: `http://me:CANARY@127.0.0.1:${proxy.port}`,
  });
  expect(status).toBe(5);
  expect(stderr).toContain(`proxy http://127.0.0.1:${proxy.port}`);
  expect(stdout + stderr).not.toContain("CANARY");
});

test("a token never crosses a network in the clear", async () => {
  expect(await list("http://plane.test")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("needs TLS"),
  });
});

test("a kept connection that the plane has dropped is replaced, and a new one that it drops is a failure", async () => {
  const served = new Set();
  const plain = await startUpstream({
    handler: (_call, response) =>
      served.has(response.socket)
        ? response.socket.destroy()
        : served.add(response.socket) && response.end("{}"),
  });
  atEnd(plain.close);
  const call = () => new ApiClient({ url: plain.url }).call("GET /healthz");
  await call();
  await new Promise(setImmediate);
  expect(await call()).toEqual({});
  expect(plain.calls).toHaveLength(3);
  plain.handler = (_call, response) => response.socket.destroy();
  await expect(call()).rejects.toMatchObject({ code: "unreachable" });
});

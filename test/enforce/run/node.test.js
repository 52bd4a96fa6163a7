import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { atEnd, ROOT, scratchFolder } from "../../support/command.js";
import { SECRET, startEgressPlane } from "../../support/egress.js";
import { run as runAs, urlOf } from "../../support/run.js";
import { startUpstream } from "../../support/upstream.js";

const CONNECTIONS = 10;
const UNDICI = dirname(fileURLToPath(import.meta.resolve("undici")));
const OLDER_NODES = process.env.OUTTURN_TEST_NODES?.split(",") ?? [];
if (OLDER_NODES.length === 0) console.warn("Skipping older Nodes: OUTTURN_TEST_NODES is not set.");

const cwd = scratchFolder();
const run = (plane, service, command, options) =>
  runAs(plane, service, command, { cwd, read: [ROOT], ...options });

// Each client closes its connection, so every call makes a new one.
const CLOSE = '{ headers: { connection: "close" } }';
const get = (agent) => `new Promise((resolve, reject) =>
  client.get(url, { ...${CLOSE}, agent: ${agent} }, (reply) => resolve(reply.resume().statusCode)).on("error", reject))`;

const CLIENTS = {
  fetch: `fetch(url, ${CLOSE}).then((reply) => reply.text().then(() => reply.status))`,
  "the global agent": get("undefined"),
  "new Agent()": get("new client.Agent()"),
  "new Agent({ proxyEnv })": get("new client.Agent({ proxyEnv: process.env })"),
  "new Agent({ proxyEnv }) that names no proxy": get("new client.Agent({ proxyEnv: {} })"),
};

// What https-proxy-agent does, which axios uses. The pause lets the proxy's answer come first.
const HASTY_AGENT = `Object.assign(new client.Agent(), {
  createConnection({ host, port }, done) {
    const proxy = new URL(process.env.HTTPS_PROXY);
    const headers = { "proxy-authorization": "Basic " + btoa(proxy.username + ":" + proxy.password) };
    require("node:http")
      .request({ host: proxy.hostname, port: proxy.port, method: "CONNECT", path: host + ":" + port, headers })
      .on("connect", (_, socket) => {
        done(null, require("node:tls").connect({ socket, host }));
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      })
      .end();
  },
})`;

/** A script that prints how each client's calls to a URL ended, counted by status or error. */
function program(clients) {
  const file = join(cwd, `${randomUUID()}.cjs`);
  writeFileSync(file, sourceOf(clients));
  return file;
}

const sourceOf = (clients) => `(async () => {
  const counts = {};
  const url = process.argv[2];
  const client = url.startsWith("https:") ? require("node:https") : require("node:http");
  for (const [name, call] of [${Object.entries(clients).map(([name, call]) => `["${name}", () => ${call}]`)}])
    for (let i = 0; i < ${CONNECTIONS}; i++) {
      const outcome = await call().catch((error) => String(error.cause ?? error));
      (counts[name] ??= {})[outcome] = (counts[name][outcome] ?? 0) + 1;
    }
  console.log(JSON.stringify(counts));
})()`;

let plane;
let secure;
let plain;

beforeAll(async () => {
  plane = await startEgressPlane({ resolver: async () => ["127.0.0.1"] });
  secure = await plane.addService({ host: "localhost" });
  plain = await plane.addService({ host: "localhost", rule: { http: true } });
});

async function expectAllToArrive(service, url, command, { clients = CLIENTS, ...options } = {}) {
  const before = service.upstream.calls.length;
  const { status, stdout, stderr } = await run(plane, service, [...command, program(clients), url], options);
  expect([status, stderr]).toEqual([0, ""]);
  const names = Object.keys(clients);
  expect(JSON.parse(stdout)).toEqual(Object.fromEntries(names.map((name) => [name, { 200: CONNECTIONS }])));
  const credentials = service.upstream.calls.slice(before).map(({ headers }) => headers.authorization);
  expect(credentials).toEqual(Array(names.length * CONNECTIONS).fill(`Bearer ${SECRET}`));
}

async function expectBothSchemes(command, options) {
  await expectAllToArrive(secure, urlOf(secure), command, options);
  await expectAllToArrive(plain, urlOf(plain).replace("https", "http"), command, options);
}

describe.for([process.execPath, ...OLDER_NODES])("a program on %s", (node) => {
  test("loses no new connection, whichever client makes it", () => expectBothSchemes([node]));

  test("reaches a direct host with no credential, whichever client it uses", async () => {
    const host = await startUpstream({ tls: plane.authority.issue() });
    atEnd(host.close);
    const { stdout } = await run(plane, secure, [node, program(CLIENTS), host.url], {
      flags: ["--direct", `127.0.0.1:${host.port}`],
      env: { NODE_EXTRA_CA_CERTS: plane.authority.caFile },
    });
    expect(Object.values(JSON.parse(stdout))).toEqual(Object.keys(CLIENTS).map(() => ({ 200: CONNECTIONS })));
    expect(host.calls.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test("still checks the certificate that it is shown", async () => {
    const clients = { own: get('new client.Agent({ ca: require("node:tls").rootCertificates })') };
    const { stdout } = await run(plane, secure, [node, program(clients), urlOf(secure)]);
    expect(Object.keys(JSON.parse(stdout).own)).toEqual([expect.stringMatching(/certificate/)]);
  });

  test("loses none through a library that opens its own tunnel and does not wait for the handshake", () =>
    expectAllToArrive(secure, urlOf(secure), [node], { clients: { own: get(HASTY_AGENT) } }));

  test("keeps its agent's timeout", async () => {
    const silent = await plane.addService({ host: "localhost", handler: () => {} });
    const script = `https.get(process.argv[1], { agent: new https.Agent({ timeout: 50 }) })
      .on("timeout", () => process.exit(7))`;
    expect((await run(plane, silent, [node, "-e", script, urlOf(silent)])).status).toBe(7);
  });

  test("may bring its own undici", async ({ skip }) => {
    const load = `require(${JSON.stringify(UNDICI)})`;
    skip(
      (await run(plane, secure, [node, "-e", load])).status !== 0 && node !== process.execPath,
      "undici needs a newer Node",
    );
    const undici = `${load}.request(url, { reset: true }).then(({ body, statusCode }) => body.dump().then(() => statusCode))`;
    await expectBothSchemes([node], { clients: { undici, fetch: CLIENTS.fetch } });
  });
});

test("Node's own proxy support works beside the preload, by flag or by variable", async () => {
  await expectBothSchemes([process.execPath, "--use-env-proxy"]);
  await expectBothSchemes([process.execPath], { env: { NODE_USE_ENV_PROXY: "1" } });
  await expectBothSchemes(["env", "NODE_USE_ENV_PROXY=1", process.execPath]);
});

test("a program under --permission makes its calls if it has --allow-net", () =>
  expectBothSchemes([
    process.execPath,
    "--permission",
    "--allow-net",
    "--disable-warning=ExperimentalWarning",
  ]));

test("without --allow-net it runs, and Node denies each call", async () => {
  const before = secure.upstream.calls.length;
  const command = [process.execPath, "--permission", program(CLIENTS), urlOf(secure)];
  const { status, stdout } = await run(plane, secure, command);
  expect(status).toBe(0);
  expect(Object.values(JSON.parse(stdout)).flatMap(Object.keys)).toEqual(
    Object.keys(CLIENTS).map(() => expect.stringMatching(/ERR_ACCESS_DENIED|--allow-net/)),
  );
  expect(secure.upstream.calls).toHaveLength(before);
});

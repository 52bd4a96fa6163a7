import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { wildcardsOver } from "../../src/lib/protocol/model/wildcards.ts";
import { atEnd, scratchFolder } from "../support/command.js";
import { SECRET, sealCredential, startEgressPlane } from "../support/egress.js";
import { showRequest } from "../support/gates.js";
import { codeOf } from "../support/plane.js";
import { expectRefused, skillFiles } from "../support/refusals.js";
import { startUpstream } from "../support/upstream.js";

const HOSTS = ["shop.test", "a.shop.test", "a.eu.shop.test", "books.shop.test", "myshop.test"];

let plane;
let upstream;
let count = 0;
beforeAll(async () => {
  plane = await startEgressPlane();
  upstream = await startUpstream({ tls: plane.authority.issue(HOSTS) });
  atEnd(upstream.close);
});

async function agentWithWildcard() {
  const agent = await plane.addAgent(`wild-${++count}`);
  const { port } = upstream;
  const add = (host, more) =>
    plane.ops.change("egress.add", { agent: agent.name, host, port, internal: true, ...more });
  await add("*.Shop.test.");
  return {
    name: agent.name,
    add,
    remove: (rule) =>
      plane.ops.call("POST /v1/egress-rules/{rule}/remove", {
        params: { rule },
        body: { agent: agent.name },
      }),
    call: (host, path = "/", options) =>
      plane.gateway(`/to/${host.includes(":") ? host : `${host}:${port}`}${path}`, {
        token: agent.key,
        ...options,
      }),
  };
}

test("G1 a wildcard covers the hosts under its domain on its port, and nothing else", async () => {
  const { call, remove } = await agentWithWildcard();
  for (const host of ["a.shop.test", "a.eu.shop.test"]) {
    expect(await codeOf(call(host))).toBe("allowed");
    expect(upstream.calls.at(-1)).toMatchObject({
      servername: host,
      headers: { host: `${host}:${upstream.port}` },
    });
  }
  for (const host of ["shop.test", "myshop.test", "a.shop.test.other.test", "*.shop.test", "a.shop.test:443"])
    await expectRefused(plane, "egress_denied", () => call(host));
  await remove("*.shop.test");
  expect(await codeOf(call("a.shop.test"))).toBe("egress_denied");
});

test("a wildcard attaches no credential, and never covers a public suffix", async () => {
  const { add } = await agentWithWildcard();
  await sealCredential(plane, { name: "unused", hosts: ["a.shop.test"] });
  await expectRefused(plane, "invalid_input", () => add("*.shop.test", { credentials: ["unused"] }));
  for (const host of [
    "*",
    "*.",
    "*.com",
    "*.co.uk",
    "*.github.io",
    "*.*.a.com",
    "a.*.a.com",
    "*a.com",
    "*.1.2.3.4",
  ])
    await expectRefused(plane, "invalid_input", () => add(host));
  expect(wildcardsOver("a.b.example.co.uk")).toEqual(["*.b.example.co.uk", "*.example.co.uk"]);
  expect(wildcardsOver("sts.amazonaws.com")).toEqual(["*.amazonaws.com"]);
  for (const host of ["bucket.s3.amazonaws.com", "s3.amazonaws.com", "1.2.3.4", "[::1]", "localhost"])
    expect(wildcardsOver(host), host).toEqual([]);
});

test("the narrowest rule wins, and removing it opens nothing", async () => {
  const { add, call, remove } = await agentWithWildcard();
  await sealCredential(plane, { name: "shop", hosts: ["a.shop.test"], prefix: "Bearer " });
  await add("a.shop.test", { credentials: ["shop"] });
  await call("a.shop.test");
  expect(upstream.calls.at(-1).headers.authorization).toBe(`Bearer ${SECRET}`);
  await add("*.eu.shop.test", { internal: false });
  expect(await codeOf(call("a.eu.shop.test"))).toBe("address_denied");

  await remove("a.shop.test");
  await remove("*.eu.shop.test");
  const codes = () => Promise.all(["a.shop.test", "a.eu.shop.test"].map((host) => codeOf(call(host))));
  expect(await codes()).toEqual(["egress_denied", "egress_denied"]);
  expect(await codeOf(call("books.shop.test"))).toBe("allowed");

  await remove("*.shop.test");
  await add("*.shop.test");
  expect(await codes()).toEqual(["allowed", "allowed"]);
});

test("a skill governs its exact host under a wildcard", async () => {
  const { call } = await agentWithWildcard();
  const files = skillFiles("books");
  files["SKILL.md"] = files["SKILL.md"].replace("books.example.com", "books.shop.test");
  await plane.ops.change("skill.publish", { files, turn_writes_on: true });
  const charge = (host) => call(host, "/charges", { method: "POST", body: { customer: "c", amount: 5 } });
  expect(await codeOf(charge("a.shop.test"))).toBe("writes_disabled");
  const { effect } = await showRequest(plane.ops, (await charge("books.shop.test")).json.approval);
  expect(JSON.stringify(effect)).toContain(`"host":"books.shop.test:${upstream.port}"`);
});

test("export and apply keep wildcards and tunnels", async () => {
  const { ops } = await startEgressPlane();
  await ops.change("agent.add", { name: "coder" });
  await ops.signed(["egress", "add", "*.example.com", "--agent", "coder"]);
  await ops.change("egress.add", { agent: "coder", host: "db.example.com", port: 443, tunnel: true });
  const folder = join(scratchFolder(), "config");
  await ops.json(["export", "--out", folder]);
  expect(readFileSync(join(folder, "outturn.yaml"), "utf8")).toMatch(/db\.example\.com:443\n +tunnel: true/);
  expect((await ops.run(["apply", folder, "--check"])).status).toBe(0);

  const rules = async () => (await ops.call("GET /v1/egress-rules")).items;
  for (const { id } of await rules())
    await ops.call("POST /v1/egress-rules/{rule}/remove", { params: { rule: id } });
  await ops.change("egress.add", { agent: "coder", host: "*.example.org" });
  await ops.signed(["apply", folder, "--prune"]);
  expect((await rules()).map(({ host, port, tunnel }) => `${host}:${port} ${tunnel}`).sort()).toEqual([
    "*.example.com:443 false",
    "db.example.com:443 true",
  ]);
});

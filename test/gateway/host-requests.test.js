import { connect } from "node:net";
import { beforeAll, expect, test } from "vitest";
import { DAY, HOUR } from "../../src/lib/base/time.ts";
import { MAX_NEW_HOSTS_PER_HOUR, MAX_WAITING_HOSTS } from "../../src/lib/plane/decision/host-request.ts";
import { HOST_WAIT_MS } from "../../src/lib/plane/decision/waiting.ts";
import { atEnd, eventually } from "../support/command.js";
import { entriesOf, sealCredential, startEgressPlane } from "../support/egress.js";
import { approve, booksSkill, deny, firstWaiting, showRequest, waitingFrom } from "../support/gates.js";
import { codeOf } from "../support/plane.js";
import { expectRefused, later } from "../support/refusals.js";
import { startUpstream } from "../support/upstream.js";
import { addWebhook } from "../support/webhooks.js";

const HOSTS = ["docs.shop.test", "api.shop.test", "books.shop.test"];
const [DOCS, API, BOOKS] = HOSTS;
const NO_WAIT = { headers: { prefer: "wait=0" } };

const lookedUp = [];
let plane;
let ops;
let upstream;
let count = 0;

// Every name resolves to a public address, and the dialler reaches only the mock.
beforeAll(async () => {
  plane = await startEgressPlane({
    async resolver(name) {
      lookedUp.push(name);
      return ["93.184.216.34"];
    },
    dialler: () => connect(upstream.port, "127.0.0.1"),
  });
  ({ ops } = plane);
  upstream = await startUpstream({ tls: plane.authority.issue(HOSTS) });
  atEnd(upstream.close);
});

async function newAgent({ sandboxed = true } = {}) {
  const agent = await plane.addAgent(`coder-${++count}`);
  const coder = {
    agent,
    startTurn: async () => (coder.turn = await plane.startTurn(agent, { sandboxed })),
    call: (host, options, path = "/") =>
      plane.gateway(`/to/${host}${path}`, { token: coder.turn.turn_token, ...options }),
    /** The id of the request that a call names, if it names one. */
    ask: async (host) => (await coder.call(host, NO_WAIT)).json.approval,
  };
  await coder.startTurn();
  return coder;
}

const rulesOf = async ({ agent }) =>
  (await ops.call("GET /v1/egress-rules", { query: { agent: agent.name } })).items;

test("calls to a host with no rule wait on one card, and go through once it is signed", async () => {
  const coder = await newAgent();
  const calls = [DOCS, `${DOCS}:443`, DOCS.toUpperCase()].map((host) => coder.call(host));
  const { id, hash } = await firstWaiting(ops, coder);
  expect(await coder.ask(DOCS)).toBe(id);
  expect(await waitingFrom(ops, coder)).toHaveLength(1);
  expect((await ops.run(["status"])).stdout).toContain(
    `agent ${coder.agent.name} asks: reach ${DOCS}:443 (LOOSENS)\n    outturn approvals approve ${id.slice(-8)}`,
  );
  const queue = await plane.manage(await plane.startManagementTurn(), "queue");
  expect(queue.json.items).toMatchObject([{ id, gist: `a rule for ${DOCS} (domain shop.test)` }]);
  expect([lookedUp, upstream.connections]).toEqual([[], 0]);

  const signed = await ops.run([
    "approvals",
    "approve",
    id,
    "--hash",
    hash,
    "--passphrase-file",
    ops.passphraseFile,
  ]);
  expect(signed.stderr.replace(/\s+/g, " ")).toContain(`can read from ${DOCS} (domain shop.test)`);
  expect(signed.stderr).toContain("one person with egress:write");
  expect(await Promise.all(calls.map(codeOf))).toEqual(["allowed", "allowed", "allowed"]);
  expect(await rulesOf(coder)).toMatchObject([
    { host: DOCS, port: 443, credentials: [], internal: false, passthrough_auth: false, tunnel: false },
  ]);
  expect((await plane.gateway(`/approvals/${id}`, { token: coder.turn.turn_token })).json).toMatchObject({
    state: "approved",
    answered_by: "ops",
  });
  await expectRefused(plane, "already_decided", () => deny(ops, id));
  const types = (await entriesOf(plane)).filter(({ subject }) => subject === id).map(({ type }) => type);
  expect(types.slice(0, 2)).toEqual(["approval.requested", "egress.approve"]);
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("a request that nobody answers holds calls only in its first minute, and names the way on", async () => {
  const coder = await newAgent();
  const id = await coder.ask(`${API}:8443`);
  const { json } = await later(HOST_WAIT_MS, () => coder.call(`${API}:8443`));
  expect(json).toMatchObject({ code: "egress_denied", host: API, port: 8443, approval: id });
  expect(json.detail).toContain(`\`outturn approvals approve ${id.slice(-8)}\``);
  expect(json.detail).toContain(`\`outturn egress add ${API}:8443 --agent ${coder.agent.name}\``);

  await later(DAY, async () => {
    await coder.startTurn();
    expect([id, undefined]).not.toContain(await coder.ask(`${API}:8443`));
  });
});

test("a denial ends the wait and is remembered, until a person adds a rule", async () => {
  const coder = await newAgent();
  const waiting = coder.call(API);
  await deny(ops, (await firstWaiting(ops, coder)).id, "not this one");
  expect((await waiting).json.detail).toContain('ops denied it and said "not this one"');
  await later(2 * DAY, async () => {
    await coder.startTurn();
    await expectRefused(plane, "egress_denied", () => coder.call(API));
  });
  expect(await (await newAgent()).ask(API)).toBeDefined();

  await coder.startTurn();
  await ops.change("egress.add", { agent: coder.agent.name, host: API });
  expect(await codeOf(coder.call(API))).toBe("allowed");
});

test("a freeze ends a request and the calls that wait on it", async () => {
  const coder = await newAgent();
  const waiting = coder.call(API);
  const { id } = await firstWaiting(ops, coder);
  const freeze = await ops.freeze({ scope: "agent", scope_id: coder.agent.name });
  expect(await codeOf(waiting)).toBe("frozen");
  await ops.vote(freeze);
  await expectRefused(plane, "expired", () => approve(ops, id));
  await coder.startTurn();
  expect([id, undefined]).not.toContain(await coder.ask(API));
});

test("a rule that is added meanwhile answers the request, which can then replace nothing", async () => {
  const coder = await newAgent();
  const waiting = [coder.call(API), coder.call(DOCS)];
  const ids = [await coder.ask(API), await coder.ask(DOCS)];
  await sealCredential(plane, { name: "shop", hosts: [API] });
  await ops.change("egress.add", { agent: coder.agent.name, host: API, credentials: ["shop"] });
  expect(await codeOf(waiting[0])).toBe("allowed");
  expect(await waitingFrom(ops, coder)).toMatchObject([{ id: ids[1] }]);
  await ops.change("egress.add", { agent: coder.agent.name, host: "*.shop.test" });
  expect(await codeOf(waiting[1])).toBe("allowed");
  for (const id of ids) await expectRefused(plane, "expired", () => approve(ops, id));
});

test("only a signature with egress:write answers it, and a yes to a host approves no write", async () => {
  const coder = await newAgent();
  await ops.change("skill.publish", { files: booksSkill("books", BOOKS), turn_writes_on: true });
  const body = { customer: "cus_1", amount: 5 };
  const charging = coder.call(BOOKS, { method: "POST", body, headers: { prefer: "wait=60" } }, "/charges");
  const { id, hash } = await firstWaiting(ops, coder);
  const approver = await plane.addPerson("oncall", ["approver"]);
  await expectRefused(plane, "forbidden", () => approve(approver, id));
  await expectRefused(plane, "invalid_input", () => showRequest(ops, id, { extend: 5 }));
  await expectRefused(plane, "signature_required", () =>
    ops.call("POST /v1/approvals/{id}/approve", { params: { id }, body: { hash } }),
  );
  await expectRefused(plane, "invalid_input", () =>
    ops.propose("egress.approve", { agent: coder.agent.name, host: BOOKS, port: 443 }),
  );

  await approve(ops, id);
  const write = await firstWaiting(ops, coder);
  expect(write.kind).toBe("approval.give");
  await approve(approver, write.id);
  expect(await codeOf(charging)).toBe("allowed");
  expect(JSON.parse(upstream.calls.at(-1).body)).toEqual(body);
});

test("G1 nobody is asked outside a sandbox, for an internal host, or where a yes would not help", async () => {
  const [outside, coder] = [await newAgent({ sandboxed: false }), await newAgent()];
  await ops.change("egress.add", { agent: coder.agent.name, host: "db.shop.test", port: 5432, tunnel: true });
  lookedUp.length = 0;
  await expectRefused(plane, "egress_denied", () => outside.call(API));
  const internal = [
    "localhost:3000",
    "127.0.0.1",
    "0x7f.1",
    "[::1]",
    "10.0.0.5",
    "wiki",
    "git.corp",
    "a.internal",
  ];
  for (const host of [...internal, "outturn-manage", `${API}:80`, "db.shop.test:5432"])
    await expectRefused(plane, "egress_denied", () => coder.call(host));
  for (const [options, cause] of [
    [{ method: "POST", body: { event: "started" } }, "the call is a write"],
    [{ headers: { "dd-api-key": "0123456789abcdef" } }, "a credential in dd-api-key"],
  ])
    expect((await coder.call(API, options)).json.detail).toContain(cause);
  expect(await waitingFrom(ops, coder)).toEqual([]);
  expect(lookedUp).toEqual([]);
  for (const host of [
    "s3.amazonaws.com",
    "d1a2b3c4d5e6f7.cloudfront.net",
    `${"3f9a".repeat(8)}.r2.shop.test`,
  ])
    expect(await coder.ask(host), host).toBeDefined();
});

test("an agent can have only so many requests waiting, and raise only so many in an hour", async () => {
  const coder = await newAgent();
  const ids = [];
  const askNext = async () => ids.push(await coder.ask(`h${ids.length}.shop.test`));
  while (ids.length < MAX_WAITING_HOSTS) await askNext();
  await expectRefused(plane, "egress_denied", () => coder.call(API));
  expect(await coder.ask("h0.shop.test")).toBe(ids[0]);
  expect(await (await newAgent()).ask(API)).toBeDefined();

  for (let index = 0; index < MAX_NEW_HOSTS_PER_HOUR; index += 1) {
    await deny(ops, ids[index]);
    if (ids.length < MAX_NEW_HOSTS_PER_HOUR) await askNext();
  }
  expect((await coder.call(API)).json.detail).toContain("in the last hour");
  await later(HOUR, async () => {
    await coder.startTurn();
    expect(await coder.ask(API)).toBeDefined();
  });
});

test("a webhook announces a request", async () => {
  const other = await startEgressPlane();
  const webhook = await addWebhook(other, { name: "pager", events: ["approvals"] });
  const turn = await other.startTurn(await other.addAgent("coder"), { sandboxed: true });
  const { json } = await other.gateway(`/to/${API}/`, { token: turn.turn_token, ...NO_WAIT });
  await eventually(() =>
    expect(webhook.bodies()).toMatchObject([
      {
        type: "approval.requested",
        data: { agent: "coder", subject: json.approval, summary: `reach ${API}:443` },
      },
    ]),
  );
});

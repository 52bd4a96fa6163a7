import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { sql } from "kysely";
import OpenAI from "openai";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { eventually } from "../../../support/command.js";
import { startEgressPlane } from "../../../support/egress.js";
import {
  addGatedService,
  approve,
  asked,
  deny,
  firstWaiting,
  showRequest,
  waitingFrom,
} from "../../../support/gates.js";
import { codeOf } from "../../../support/plane.js";

let plane;
let ops;
let oncall;
beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
  oncall = await plane.addPerson("oncall", ["approver"]);
});
afterEach(() => vi.useRealTimers());

const CHARGE = { customer: "cus_1", amount: 5 };
const WAIT = { headers: { prefer: "wait=60" } };
const entriesOf = async ({ agent }, query) =>
  (await ops.call("GET /v1/audit", { query: { agent: agent.name, ...query } })).items;
const standing = (books, id, more) =>
  plane.gateway(`/approvals/${id}`, { token: books.turn.turn_token, ...more });

test("a person lists, reads and approves a call, and the record names the yes", async () => {
  const books = await addGatedService(plane);
  const body = { ...CHARGE, password: "hunter2-Canary" };
  const id = await asked(books.post("/charges", body));
  expect((await standing(books, id)).json).toMatchObject({ state: "pending" });
  expect((await oncall.run(["status"])).stdout).toMatch(
    new RegExp(`${books.agent.name}.*charge.*outturn approvals approve ${id.slice(-8)}`, "s"),
  );
  const [{ hash, ...listed }] = (await oncall.json(["approvals", "list"])).items;
  expect(listed).toMatchObject({ id, risk: "medium", gist: "POST /charges customer=cus_1 amount=5" });

  const words = ["approvals", "approve", id.slice(-8), "--passphrase-file", oncall.passphraseFile, "--json"];
  expect((await oncall.run(words)).json.error.code).toBe("invalid_input");
  expect((await oncall.run([...words, "--hash", "0".repeat(64)])).json.error.code).toBe("hash_mismatch");
  expect((await oncall.run([...words, "--hash", hash])).json).toMatchObject({
    state: "approved",
    answered_by: "oncall",
  });
  expect((await standing(books, id)).json).toMatchObject({ state: "approved" });
  expect(await codeOf(books.post("/charges", body))).toBe("allowed");

  const [entry] = await entriesOf(books, { writes: true });
  expect(entry).toMatchObject({
    type: "call.write",
    person: "ops",
    bound: CHARGE,
    approval: { way: "watcher", ref: id.replaceAll("-", "").slice(-16), by: "oncall" },
  });
  expect(JSON.stringify(await entriesOf(books))).not.toContain("Canary");
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("an agent cannot approve its own call by any route, and the approver is whoever's key signed", async () => {
  const books = await addGatedService(plane);
  const id = await asked(books.post("/charges", CHARGE));
  const request = await showRequest(ops, id);
  const post = (body, token) =>
    codeOf(ops.call("POST /v1/approvals/{id}/approve", { params: { id }, body, token }));
  const viewer = await plane.addPerson("viewer", ["viewer"]);

  expect(await post(await ops.decision(request, "approve"), books.turn.turn_token)).toBe("wrong_audience");
  expect(await post({ hash: request.hash, approver: "ops" })).toBe("signature_required");
  expect(await post(await ops.decision(request, "confirm"))).toBe("invalid_signature");
  expect(await post(await viewer.decision(request, "approve", { person: "ops" }))).toBe("invalid_signature");
  expect(await post(await viewer.decision(request, "approve"))).toBe("forbidden");
  expect(await codeOf(deny(viewer, id))).toBe("forbidden");
  expect(await codeOf(ops.confirm(request))).toBe("not_found");
  expect(await codeOf(ops.propose("approval.give", {}))).toBe("invalid_input");
  const asAgent = { env: { OUTTURN_TOKEN: books.agent.key } };
  expect((await ops.run(["approvals", "approve", id, "--json"], asAgent)).json.error.code).toBe(
    "wrong_audience",
  );
  const piped = await ops.run(["approvals", "approve", id, "--json"], { input: "y\n".repeat(100) });
  expect(piped.json.error.code).toBe("signature_required");
  expect((await entriesOf(books, { type: "request.refused" })).map(({ code }) => code)).toContain(
    "wrong_audience",
  );
  expect(await asked(books.post("/charges", CHARGE))).toBe(id);

  const stranger = await addGatedService(plane);
  expect(await codeOf(standing(stranger, id))).toBe("not_found");
  expect(await post(await oncall.decision(request, "approve"))).toBe("allowed");
  expect(await showRequest(ops, id)).toMatchObject({ answered_by: "oncall" });
});

test("a waiting call goes through on a yes, by Prefer or by its rule, and else says that it still waits", async () => {
  const books = await addGatedService(plane, { rule: { wait: "60s" } });
  for (const call of [() => books.post("/charges", CHARGE), () => books.tool("charge", CHARGE, WAIT)]) {
    const waiting = call();
    const { id } = await firstWaiting(ops, books);
    const watching = standing(books, id, WAIT);
    await approve(oncall, id);
    expect(await codeOf(waiting)).toBe("allowed");
    expect(["approved", "used"]).toContain((await watching).json.state);
  }
  expect(books.upstream.calls).toHaveLength(1);
  await asked(books.post("/charges", CHARGE, { headers: { prefer: "wait=1" } }));
});

test.each(["http", "tool"])("a %s caller that hung up while it waited spends nothing", async (kind) => {
  const books = await addGatedService(plane);
  const [path, body] =
    kind === "http"
      ? [`${books.prefix}/charges`, CHARGE]
      : ["/turn/check", { tool: `${books.skill}_charge`, arguments: CHARGE }];
  const headers = { authorization: `Bearer ${books.turn.turn_token}`, "content-type": "application/json" };
  const leaving = request(plane.gatewayUrl + path, {
    method: "POST",
    headers: { ...headers, ...WAIT.headers },
  });
  leaving.on("error", () => {}).end(JSON.stringify(body));
  const { id } = await firstWaiting(ops, books);
  leaving.destroy();
  await eventually(async () => expect((await entriesOf(books))[0].code).toBe("approval_required"));
  await approve(ops, id);
  expect(await codeOf(plane.gateway(path, { method: "POST", headers, body }))).toBe("allowed");
  expect(await entriesOf(books, { writes: true })).toHaveLength(1);
});

test("a denial's reason reaches the agent, stands a minute, and takes back a yes that is not used", async () => {
  const books = await addGatedService(plane);
  const waiting = books.post("/charges", CHARGE, WAIT);
  const { id } = await firstWaiting(ops, books);
  await oncall.json(["approvals", "deny", id, "--reason", "wrong customer"]);
  for (const reply of [await waiting, await books.post("/charges", CHARGE)]) {
    expect([reply.status, reply.json.code, reply.json.reason]).toEqual([
      403,
      "approval_denied",
      "wrong customer",
    ]);
  }
  expect((await standing(books, id)).json).toMatchObject({ state: "denied", reason: "wrong customer" });
  expect(await codeOf(approve(ops, id))).toBe("already_decided");

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 61_000 });
  const second = await asked(books.post("/charges", CHARGE));
  await approve(ops, second);
  await deny(oncall, second);
  expect(await codeOf(books.post("/charges", CHARGE))).toBe("approval_denied");
  expect(books.upstream.calls).toEqual([]);

  const third = await asked(books.post("/notes", {}));
  await approve(ops, third);
  await books.post("/notes", {});
  expect(await codeOf(deny(oncall, third))).toBe("already_decided");
});

test("the wider yes has its own hash, and covers one act on one unit, so often, in one turn", async () => {
  const books = await addGatedService(plane);
  const refund = (order, amount, more) => books.post(`/orders/${order}/refunds`, { amount }, more);
  const id = await asked(refund("o1", 1));
  const queued = await asked(refund("o1", 2));
  const narrow = await showRequest(ops, id);
  const wide = await ops.json(["approvals", "show", id, "--extend", "--times", "4"]);
  const post = async (signed, extend) =>
    codeOf(
      ops.call("POST /v1/approvals/{id}/approve", {
        params: { id },
        body: { ...(await ops.decision(signed, "approve")), extend },
      }),
    );
  expect([await post(narrow, 4), await post(wide), await post(wide, 100)]).toEqual(
    Array(3).fill("hash_mismatch"),
  );
  expect((await showRequest(ops, id)).hash).toBe(narrow.hash);
  await ops.signed(["approvals", "approve", id, "--extend", "--times", "4", "--hash", wide.hash]);

  await asked(refund("o2", 1));
  await asked(refund("o1", 1, { headers: { "x-http-method-override": "DELETE" } }));
  await asked(refund("o1", 1, { token: (await plane.startTurn(books.agent)).turn_token }));
  await asked(books.tool("refund", { order_id: "o1" }));
  expect(await codeOf(refund("o1", 2))).toBe("allowed");
  expect(await showRequest(ops, queued)).toMatchObject({ state: "used" });
  const codes = await Promise.all([3, 4, 5, 6, 7].map((amount) => codeOf(refund("o1", amount))));
  expect(codes.filter((code) => code === "allowed")).toHaveLength(3);
  expect(await codeOf(approve(ops, await asked(books.post("/charges", CHARGE)), 5))).toBe("invalid_input");
});

test("a call that two gates match shows both, and only what both leave free may change", async () => {
  const books = await addGatedService(plane);
  const second =
    "---\noperation: any_post\napproval:\n  requires: post\n  matches: POST /{what}\n  binds: [what]\n  free: [meta.trace]\n---\n";
  const { "search.md": _, ...files } = books.files;
  await ops.change("skill.publish", { files: { ...files, "second.md": second } });
  const call = (key, trace, more) =>
    books.post("/charges", { ...CHARGE, idempotency_key: key, meta: { trace } }, more);
  const { token } = await ops.change("approval.issue", {
    agent: books.agent.name,
    action: "charge",
    target: "cus_1",
    skill: books.skill,
  });
  expect(await codeOf(call(1, 1, { headers: { "outturn-confirmation": token } }))).toBe(
    "invalid_confirmation",
  );
  const request = await approve(ops, await asked(call(1, 1)));
  expect(request.effect.change.gates.map(({ act }) => act).sort()).toEqual(["charge", "post"]);
  expect(request.risk).toBe("high");
  await asked(call(2, 1));
  expect(await codeOf(call(1, 2))).toBe("allowed");
});

test("large numbers are shown, hashed and sent with their own digits", async () => {
  const books = await addGatedService(plane);
  const headers = { "content-type": "application/json" };
  const text = (amount) => `{"amount":${amount},"n":1e400}`;
  for (const call of [
    (body) => books.tool("charge", body),
    (body) => books.post("/charges", body, { headers }),
  ]) {
    const [id, near] = [
      await asked(call(text("9007199254740993"))),
      await asked(call(text("9007199254740992"))),
    ];
    expect((await approve(ops, id)).hash).not.toBe((await showRequest(ops, near)).hash);
    expect((await ops.run(["approvals", "show", id])).stdout).toMatch(
      /amount +│ 9007199254740993\n.*n +│ 1e400\n/s,
    );
    expect(await asked(call(text("9007199254740992")))).toBe(near);
    expect(await codeOf(call(text("9007199254740993")))).toBe("allowed");
  }
  expect(books.upstream.calls.map(({ body }) => `${body}`)).toEqual([text("9007199254740993")]);
  expect((await entriesOf(books, { writes: true }))[0].bound).toEqual({ amount: "9007199254740993" });
});

test("a retry by the openai client is the identical call, an upload too", async () => {
  const books = await addGatedService(plane);
  const client = new OpenAI({ baseURL: plane.gatewayUrl + books.prefix, apiKey: books.turn.turn_token });
  const file = new File([Buffer.from([0, 255, 1])], "rows.bin");
  for (const call of [
    () => client.batches.cancel("b1"),
    () => client.files.create({ file, purpose: "batch" }),
  ]) {
    await expect(call()).rejects.toMatchObject({ status: 428 });
    await approve(ops, (await firstWaiting(ops, books)).id);
    expect(await call()).toMatchObject({ ok: true });
  }
  expect(books.upstream.calls).toHaveLength(2);
});

test("so is a retry by curl", async ({ skip }) => {
  const run = promisify(execFile);
  await run("curl", ["--version"]).catch(() => skip("curl is not installed"));
  const books = await addGatedService(plane);
  const upload = join(ops.home, "upload.txt");
  writeFileSync(upload, "one\r\n\r\ntwo\n");
  const token = ["-H", `Authorization: Bearer ${books.turn.turn_token}`];
  const curl = async (words) =>
    JSON.parse(
      (
        await run("curl", [
          "-qs",
          "--noproxy",
          "*",
          ...token,
          ...words,
          `${plane.gatewayUrl}${books.prefix}/charges`,
        ])
      ).stdout,
    );
  for (const words of [
    ["-d", "customer=cus_1&amount=5"],
    ["-d", JSON.stringify(CHARGE)],
    ["-F", `file=@${upload}`],
  ]) {
    const { effect } = await approve(ops, (await curl(words)).approval);
    if (words[0] === "-d") expect(effect.change.bound.map(({ value }) => value)).toEqual(['"cus_1"', "5"]);
    expect(await curl(words)).toEqual({ ok: true });
  }
});

test("an agent's own credential is bound, and neither stored nor shown", async () => {
  const books = await addGatedService(plane, { credential: null, rule: { passthrough_auth: true } });
  const call = (key) => books.post("/charges", CHARGE, { headers: { "x-auth-token": key } });
  expect(JSON.stringify(await approve(ops, await asked(call("OwnCanary1"))))).not.toContain("OwnCanary1");
  await asked(call("OwnCanary2"));
  expect(await codeOf(call("OwnCanary1"))).toBe("allowed");
});

test("what is past a limit, or is no tool call, is refused by name", async () => {
  const books = await addGatedService(plane);
  const large = "x".repeat(8 * 2 ** 20 + 8192);
  const streamed = await books.post("/charges", large, {
    headers: { "content-type": "application/json", "transfer-encoding": "chunked", connection: "keep-alive" },
  });
  expect(streamed.json).toMatchObject({ code: "too_large", detail: expect.stringContaining("8 MiB") });
  expect(await codeOf(books.tool("note", `{"a":${"[".repeat(70)}${"]".repeat(70)}}`))).toBe("too_large");
  const many = Array(50_001).fill(0);
  expect((await books.tool("note", { many })).json.detail).toContain("50,000 values");
  const form = { headers: { "content-type": "application/x-www-form-urlencoded" } };
  expect(await codeOf(books.post("/notes", many.map((_, n) => `f${n}=`).join("&"), form))).toBe("too_large");
  await deny(ops, await asked(books.post("/notes", '{"a":1,"b":2}\n'.repeat(50_000))));
  for (const body of [undefined, "[]", "{", '{"tool":7}', '{"tool":""}', '{"tool":"a","arguments":[]}'])
    expect(await codeOf(books.tool("", {}, { body }))).toBe("invalid_input");
  expect(
    await codeOf(books.tool("search", {}, { token: (await plane.startManagementTurn()).turn_token })),
  ).toBe("forbidden");

  const ids = await Promise.all(Array.from({ length: 100 }, (_, n) => asked(books.tool("note", { n }))));
  expect(await codeOf(books.tool("note", { n: 100 }))).toBe("too_many");
  expect(await asked(books.tool("note", { n: 0 }))).toBe(ids[0]);
});

test("history keeps each gated call's bound fields, what else it held, and its outcome", async () => {
  const books = await addGatedService(plane);
  await approve(
    ops,
    await asked(books.tool("charge", { ...CHARGE, idempotency_key: 1, meta: { trace: 1 } })),
  );
  await deny(ops, await asked(books.tool("charge", { ...CHARGE, memo: "x", meta: { trace: 1, team: 2 } })));
  await asked(books.tool("charge", { amount: "5" }));
  const rows = await plane.store
    .reader()
    .db.selectFrom("intents")
    .select(["bound", "unlisted", "outcome"])
    .where("skill", "=", books.skill)
    .orderBy("id")
    .execute();
  expect(
    rows.map(({ bound, unlisted, outcome }) => [JSON.parse(bound), JSON.parse(unlisted), outcome]),
  ).toEqual([
    [{ customer: '"cus_1"', amount: "5" }, [], "watcher"],
    [{ customer: '"cus_1"', amount: "5" }, ["memo", "meta"], "denied"],
    [{ amount: '"5"' }, [], "unanswered"],
  ]);
});

// The fault is made with a trigger, in SQLite's dialect.
test.skipIf(process.env.OUTTURN_TEST_DATABASE === "postgres")(
  "while the record cannot be written, nothing is asked, approved or let through, and no yes is lost",
  async () => {
    const full = await startEgressPlane();
    const books = await addGatedService(full);
    await approve(full.ops, await asked(books.post("/charges", CHARGE)));
    await approve(full.ops, await asked(books.tool("charge", CHARGE)));
    const pending = await asked(books.tool("note"));
    const run = (text) => full.store.write((tx) => sql.raw(text).execute(tx.db));
    await run(
      "create trigger full before insert on audit begin select raise(fail, 'database or disk is full'); end",
    );
    for (const call of [
      () => books.post("/charges", CHARGE),
      () => books.tool("charge", CHARGE),
      () => books.tool("note", { n: 1 }),
      () => approve(full.ops, pending),
    ])
      expect(await codeOf(call())).toBe("unavailable");
    expect(books.upstream.calls).toEqual([]);

    await run("drop trigger full");
    expect((await waitingFrom(full.ops, books)).map(({ id }) => id)).toEqual([pending]);
    expect(await codeOf(books.post("/charges", CHARGE))).toBe("allowed");
    expect(await codeOf(books.tool("charge", CHARGE))).toBe("allowed");
    expect(await full.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  },
);

test("the pages of what waits, and of history, show each request as it stands", async () => {
  const books = await addGatedService(plane);
  const ids = [];
  for (let amount = 1; amount <= 7; amount += 1)
    ids.unshift(await asked(books.post("/charges", { ...CHARGE, amount })));
  await approve(oncall, ids[1]);
  await deny(oncall, ids[2], "Not this one");
  async function everyPage(state) {
    const seen = [];
    for (let cursor; cursor !== null; ) {
      const query = { agent: books.agent.name, state, limit: 2, cursor };
      const { items, next } = await ops.call("GET /v1/approvals", { query });
      seen.push(...items);
      cursor = next;
    }
    return seen;
  }
  expect((await everyPage("pending")).map(({ id }) => id)).toEqual(ids.toSpliced(1, 2));
  const history = await everyPage("any");
  expect(history.map(({ state }) => state).slice(0, 4)).toEqual(["pending", "approved", "denied", "pending"]);
  expect(await Promise.all(ids.map((id) => showRequest(ops, id)))).toMatchObject(history);
});

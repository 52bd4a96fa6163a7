import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { startEgressPlane } from "../../support/egress.js";
import {
  addGatedService,
  approve,
  asked,
  firstWaiting,
  showRequest,
  waitingFrom,
} from "../../support/gates.js";
import { codeOf } from "../../support/plane.js";

let plane;
let ops;
beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
});
afterEach(() => vi.useRealTimers());

const CHARGE = { customer: "cus_1", amount: 5 };
const FORM = { "content-type": "application/x-www-form-urlencoded" };
const JSON_TYPE = { "content-type": "application/json" };
const confirming = (text) => ({ headers: { "outturn-confirmation": text } });
const issue = async ({ agent, skill }, action, target) =>
  (await ops.change("approval.issue", { agent: agent.name, action, target, skill })).token;

test("W1: a write with the flag off, even with a yes in hand, or to a host or tool with no skill", async () => {
  const books = await addGatedService(plane, { writes: false });
  expect(await codeOf(books.post("/charges", CHARGE))).toBe("writes_disabled");
  expect(await codeOf(books.tool("charge", CHARGE))).toBe("writes_disabled");
  expect(await waitingFrom(ops, books)).toEqual([]);
  expect(await codeOf(books.tool("search"))).toBe("allowed");

  expect(await ops.signed(["skills", "writes", books.skill, "on"])).toMatchObject({
    writes: "on",
    changed: true,
  });
  await approve(ops, await asked(books.post("/charges", CHARGE)));
  const token = await issue(books, "charge", "cus_1");
  expect(await ops.json(["skills", "writes", books.skill, "off"])).toMatchObject({
    writes: "off",
    changed: true,
  });
  expect(await codeOf(books.post("/charges", CHARGE))).toBe("writes_disabled");
  expect(await codeOf(books.post("/charges", CHARGE, confirming(token)))).toBe("writes_disabled");

  const bare = await plane.addService();
  expect(await codeOf(bare.call("/things", { method: "POST", body: {} }))).toBe("writes_disabled");
  const unknownTool = { method: "POST", token: bare.turn.turn_token, body: { tool: "nobodys" } };
  expect(await codeOf(plane.gateway("/turn/check", unknownTool))).toBe("writes_disabled");
  expect([...books.upstream.calls, ...bare.upstream.calls]).toEqual([]);

  await ops.change("skill.writes_on", { name: books.skill });
  expect(await codeOf(books.post("/charges", CHARGE))).toBe("allowed");
});

test("W2: a write with no yes, gated or not, and a read with a method override", async () => {
  const books = await addGatedService(plane);
  const writes = [
    () => books.post("/charges", CHARGE),
    () => books.call("/undeclared/7", { method: "DELETE" }),
    () => books.call("/export"),
    () => books.call("/customers/7", { headers: { "x-http-method-override": "DELETE" } }),
    ...["_method", "_method[]", "+_method", "_HttpMethod", "%24httpMethod", "X-HTTP-Method-Override"].map(
      (name) => () => books.call(`/customers/7?${name}=DELETE`),
    ),
    () => books.post("/search", {}, { headers: { "x-method-override": "PUT" } }),
    () => books.tool("charge", CHARGE),
    () => books.tool("undeclared"),
  ];
  for (const write of writes) {
    const reply = await write();
    expect([reply.status, reply.headers["outturn-refusal"]]).toEqual([428, "approval_required"]);
    expect(await asked(write())).toBe(reply.json.approval);
  }
  expect(books.upstream.calls).toEqual([]);
  expect(await waitingFrom(ops, books)).toHaveLength(writes.length);

  expect(await codeOf(books.post("/search?payment_method=card&method=POST", { q: "x" }))).toBe("allowed");
  for (const write of writes) {
    await approve(ops, await asked(write()));
    expect(await codeOf(write())).toBe("allowed");
  }
  expect(books.upstream.calls[1].body.toString()).toBe(JSON.stringify(CHARGE));
});

test("W3: a repeat that differs in anything but a free field, by another agent, or after the skill changed", async () => {
  const books = await addGatedService(plane);
  const body = { ...CHARGE, memo: "rent", meta: { trace: 1, team: "a" }, idempotency_key: "one" };
  const id = await asked(books.post("/charges?live=1", body));
  await approve(ops, id);
  const other = await plane.addAgent("another");
  await ops.change("egress.add", { ...books.request, agent: other.name });

  for (const altered of [
    books.post("/charges?live=1", { ...body, amount: 50 }),
    books.post("/charges?live=1", { ...body, amount: "5" }),
    books.post("/charges?live=1", { ...body, memo: "Rent" }),
    books.post("/charges?live=1", { ...body, memo: undefined }),
    books.post("/charges?live=1", { ...body, extra: null }),
    books.post("/charges?live=1", { ...body, meta: { trace: 1, team: "b" } }),
    books.post("/charges?live=0", body),
    books.post("/charges", body),
    books.post("/charge?live=1", body),
    books.post("/charges?live=1", body, { method: "PUT" }),
    books.post("/charges?live=1", body, { headers: { "stripe-account": "acct_2" } }),
    books.post("/charges?live=1", body, { headers: { prefer: "return=minimal" } }),
    books.post("/charges?live=1", body, { token: other.key }),
    books.tool("charge", body),
  ]) {
    expect(await asked(altered)).not.toBe(id);
  }
  expect(books.upstream.calls).toEqual([]);

  const retry = {
    meta: { team: "a", trace: 2 },
    memo: "rent",
    amount: 5,
    customer: "cus_1",
    idempotency_key: "two",
  };
  const headers = {
    "user-agent": "other/2",
    "x-stainless-retry-count": "1",
    "idempotency-key": "9",
    prefer: "wait=0",
  };
  expect(await codeOf(books.post("/charges?live=1", retry, { headers }))).toBe("allowed");
  expect(JSON.parse(books.upstream.calls[0].body)).toEqual(retry);

  await approve(ops, await asked(books.post("/charges", CHARGE)));
  await ops.change("skill.publish", { files: { ...books.files, "more.md": "More prose.\n" } });
  expect(await waitingFrom(ops, books)).toEqual([]);
  await approve(ops, await asked(books.post("/charges", CHARGE)));
  await ops.change("egress.add", { ...books.request, credentials: [] });
  await asked(books.post("/charges", CHARGE));
  expect(books.upstream.calls).toHaveLength(1);
});

test("W4: a yes used twice, by 50 callers at once, or late", async () => {
  const books = await addGatedService(plane);
  const id = await asked(books.post("/charges", CHARGE));
  await approve(ops, id);
  const codes = await Promise.all(Array.from({ length: 50 }, () => codeOf(books.post("/charges", CHARGE))));
  expect(codes.filter((code) => code === "allowed")).toHaveLength(1);
  expect(codes.filter((code) => code === "approval_required")).toHaveLength(49);
  expect(await showRequest(ops, id)).toMatchObject({ state: "used" });

  const [again, ...rest] = await waitingFrom(ops, books);
  expect(rest).toEqual([]);
  await approve(ops, again.id);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 15 * 60_000 + 1000 });
  await asked(books.post("/charges", CHARGE, { token: books.agent.key }));
  expect(await showRequest(ops, again.id)).toMatchObject({ state: "expired" });
  expect(books.upstream.calls).toHaveLength(1);
});

test("W4: no yes outlives a freeze, and a call that was waiting is refused", async () => {
  const books = await addGatedService(plane);
  const refund = { order_id: "o1", amount: 1 };
  await approve(ops, await asked(books.post("/charges", CHARGE)));
  await approve(ops, await asked(books.tool("refund", refund)), 5);
  const token = await issue(books, "charge", "cus_1");
  const waiting = books.post("/notes", { text: "hi" }, { headers: { prefer: "wait=60" } });
  const { id } = await firstWaiting(ops, books);

  const freeze = await ops.freeze({ scope: "agent", scope_id: books.agent.name });
  expect(await codeOf(waiting)).toBe("frozen");
  expect(await codeOf(books.post("/charges", CHARGE))).toBe("frozen");
  expect(await codeOf(approve(ops, id))).toBe("frozen");
  expect(await codeOf(issue(books, "charge", "cus_1"))).toBe("frozen");
  const { items } = await ops.call("GET /v1/audit", { query: { agent: books.agent.name, type: "call" } });
  expect(items[0]).toMatchObject({ type: "call.refused", code: "frozen" });

  await ops.vote(freeze);
  books.turn = await plane.startTurn(books.agent);
  expect(await codeOf(approve(ops, id))).toBe("expired");
  expect(await codeOf(books.post("/charges", CHARGE, confirming(token)))).toBe("invalid_confirmation");
  await asked(books.tool("refund", refund));
  expect(await asked(books.post("/notes", { text: "hi" }))).not.toBe(id);
  const fresh = await asked(books.post("/charges", CHARGE));
  expect(books.upstream.calls).toEqual([]);
  await approve(ops, fresh);
  expect(await codeOf(books.post("/charges", CHARGE))).toBe("allowed");
});

test("W5: a body or path that two servers could read differently", async () => {
  const books = await addGatedService(plane);
  for (const [path, body, headers] of [
    ["/charges", '{"amount":5,"amount":5000}', JSON_TYPE],
    ["/charges", '{"amount":5,"amount":5}', JSON_TYPE],
    ["/charges", '{"amount":5,"\\u0061mount":5000}', JSON_TYPE],
    ["/charges", '{"amount":5,"Amount":5000}', JSON_TYPE],
    ["/charges", '{"AMOUNT":5000}', JSON_TYPE],
    ["/charges", '{"cuſtomer":"cus_2"}', JSON_TYPE],
    ["/charges", '{"lines":[{"sku":1,"sku":2}]}', JSON_TYPE],
    ["/charges", '{"amount\\u0000":5000}', JSON_TYPE],
    ["/charges", '{"amount":5,"amount":5000}', { "content-type": "text/plain" }],
    ["/charges", '{"amount":5,"memo":"&amount=5000&"}', FORM],
    ["/charges", '{"amount":5}', { "content-type": ["application/json", "text/xml"] }],
    ["/charges", '{"amount":5}', { ...JSON_TYPE, "content-encoding": "br" }],
    ["/charges", '{"amount":5,"_method":"DELETE"}', JSON_TYPE],
    ["/charges?amount=5000", '{"amount":5}', JSON_TYPE],
    ["/charges?amount=5&amount=5000", undefined, {}],
    ["/charges", "amount=5&amount=5000", FORM],
    ["/charges", "amount=5&%41mount=5000", FORM],
    ["/charges", "amount=5&amount[]=5000", FORM],
    ["/charges", "memo=a;amount=5000&amount=5", FORM],
    ["/charges", "customer=%zz", FORM],
    ["/charges", "customer=a;memo=b", FORM],
    ["/charges", "%u0061mount=5000", FORM],
    ["/charges", "amount=5&amount=5", FORM],
    ["/charges", "memo=a;_method=DELETE", FORM],
    ["/charges?memo=a;amount=5000", '{"amount":5}', JSON_TYPE],
    ["/orders/o1/refunds", '{"order_id":"o2"}', JSON_TYPE],
    ["/orders/o1/refunds", '{"orderId":"o2"}', JSON_TYPE],
    ["/undeclared", '{"to":"a","to":"b"}', JSON_TYPE],
    ...["/Charges", "/charges/", "//charges", "/charges;x", "/x/../charges", "/charges.json"].map(
      (spelled) => [spelled, "{}", JSON_TYPE],
    ),
  ]) {
    expect(await codeOf(books.post(path, body, { headers })), `${path} ${body}`).toBe("ambiguous_request");
  }
  expect(await codeOf(books.tool("charge", '{"amount":5,"amount":5000}'))).toBe("ambiguous_request");
  expect(await waitingFrom(ops, books)).toEqual([]);
  expect(books.upstream.calls).toEqual([]);

  const honest = () =>
    books.post("/orders/o1/refunds", "order_id=o1&tags=a&tags=b&x[]=1&x[]=2", { headers: FORM });
  const { effect } = await approve(ops, await asked(honest()));
  expect(effect.change.bound.map(({ value }) => value)).toEqual(['"o1"', null, '["a","b"]']);
  expect(await codeOf(honest())).toBe("allowed");
});

test("W6: a headless token on another target, act or agent is refused and spent", async () => {
  const books = await addGatedService(plane);
  const other = await plane.addAgent("borrower");
  await ops.change("egress.add", { ...books.request, agent: other.name });
  for (const misuse of [
    (more) => books.post("/charges", { ...CHARGE, customer: "cus_2" }, more),
    (more) => books.post("/orders/cus_1/refunds", {}, more),
    (more) => books.post("/undeclared", CHARGE, more),
    (more) => books.post("/charges?_method=DELETE", CHARGE, more),
    (more) => books.post("/charges", CHARGE, { ...more, token: other.key }),
  ]) {
    const token = confirming(await issue(books, "charge", "cus_1"));
    expect(await codeOf(misuse(token))).toBe("invalid_confirmation");
    expect(await codeOf(books.post("/charges", CHARGE, token))).toBe("invalid_confirmation");
  }
  expect(books.upstream.calls).toEqual([]);

  const words = [
    "approvals",
    "issue",
    "charge",
    "cus_1",
    "--agent",
    books.agent.name,
    "--skill",
    books.skill,
  ];
  const revoked = await ops.signed(words);
  expect(await ops.json(["approvals", "revoke", revoked.id.slice(-8)])).toMatchObject({ changed: true });
  expect(await codeOf(books.post("/charges", CHARGE, confirming(revoked.token)))).toBe(
    "invalid_confirmation",
  );
  const { token } = await ops.signed(words);
  expect(await codeOf(books.post("/charges", { ...CHARGE, amount: 900 }, confirming(token)))).toBe("allowed");
  expect(await codeOf(books.post("/charges", CHARGE, confirming(token)))).toBe("invalid_confirmation");
  expect(books.upstream.calls).toHaveLength(1);
  expect(JSON.stringify(books.upstream.calls[0].headers)).not.toContain(token);
  const { db } = plane.store.reader();
  for (const table of ["allowances", "audit", "subject_bodies", "intents"])
    expect(JSON.stringify(await db.selectFrom(table).selectAll().execute())).not.toContain(token);
});

test("W7: a target that is empty, too long or not plain", async () => {
  const books = await addGatedService(plane);
  for (const customer of ["", "c".repeat(129), "cus 1", "cus_1\n", "сus_1", "*"]) {
    expect(await codeOf(issue(books, "charge", customer))).toBe("invalid_target");
    const token = confirming(await issue(books, "charge", "cus_1"));
    expect(await codeOf(books.post("/charges", { ...CHARGE, customer }, token))).toBe("invalid_target");
  }
  const unread = {
    "content-type": "text/xml",
    "outturn-confirmation": await issue(books, "charge", "cus_1"),
  };
  expect(
    await codeOf(books.post("/charges?customer=cus_1", "<customer>cus_2</customer>", { headers: unread })),
  ).toBe("invalid_target");
  const refused = await ops.run([
    "approvals",
    "issue",
    "charge",
    "cus 1",
    "--agent",
    books.agent.name,
    "--json",
  ]);
  expect([refused.status, refused.json.error.code]).toEqual([3, "invalid_target"]);
  expect(books.upstream.calls).toEqual([]);

  const customer = "c".repeat(128);
  const token = confirming(await issue(books, "charge", customer));
  expect(await codeOf(books.tool("charge", { customer }, token))).toBe("allowed");
});

test("W8: a chat echo with the mode off, on an irreversible operation, for another call, or past its cap", async () => {
  const books = await addGatedService(plane);
  const echoed = async (path, body) => {
    const id = await asked(books.post(path, body));
    return codeOf(books.post(path, body, confirming(`chat-${id.slice(-8)}`)));
  };
  expect(await echoed("/notes", { text: "1" })).toBe("invalid_confirmation");
  expect((await books.post("/notes", { text: "1" })).json.chat_echo).toBeUndefined();

  const optIn = await ops.run([
    "skills",
    "confirm",
    books.skill,
    "chat",
    "--per-turn",
    "2",
    "--passphrase-file",
    ops.passphraseFile,
  ]);
  expect(optIn.stderr).toMatch(/LOOSENS SAFETY.*can forge.*add_note/s);
  expect(await echoed("/charges", CHARGE)).toBe("invalid_confirmation");
  expect(await echoed("/undeclared", {})).toBe("invalid_confirmation");
  expect(await echoed("/notes?_method=DELETE", {})).toBe("invalid_confirmation");
  const { chat_echo, approval } = (await books.post("/notes", { text: "1" })).json;
  expect(await codeOf(books.post("/notes", { text: "2" }, confirming(chat_echo)))).toBe(
    "invalid_confirmation",
  );
  expect(books.upstream.calls).toEqual([]);

  expect(await codeOf(books.post("/notes", { text: "1" }, confirming(chat_echo)))).toBe("allowed");
  expect(await codeOf(books.post("/notes", { text: "1" }, confirming(chat_echo)))).toBe(
    "invalid_confirmation",
  );
  expect(await codeOf(approve(ops, approval))).toBe("expired");
  expect(await echoed("/notes", { text: "2" })).toBe("allowed");
  expect(await echoed("/notes", { text: "3" })).toBe("invalid_confirmation");
  expect(books.upstream.calls).toHaveLength(2);

  books.turn = await plane.startTurn(books.agent);
  expect(await echoed("/notes", { text: "3" })).toBe("allowed");
  await ops.change("skill.chat", { name: books.skill, per_turn: 0 });
  expect(await echoed("/notes", { text: "4" })).toBe("invalid_confirmation");
});

const DOWNFALLS = {
  demoted: ({ name }) => ops.change("person.roles", { name, add: ["viewer"], remove: ["approver"] }),
  removed: ({ name }) => ops.change("person.remove", { name }),
  keyless: ({ name, key }) => ops.change("key.revoke", { name, fingerprint: key.fingerprint }),
};

test.each(Object.keys(DOWNFALLS))("A5: no yes of any kind outlasts a signer who is %s", async (name) => {
  const [books, signer] = [await addGatedService(plane), await plane.addPerson(name, ["approver"])];
  const charge = (more) => books.post("/charges", CHARGE, more);
  const refund = (amount) => books.post("/orders/o_1/refunds", { amount });
  const id = await asked(charge());
  await approve(signer, id);
  await approve(signer, await asked(refund(1)), 5);
  const issued = { agent: books.agent.name, action: "charge", target: "cus_1", skill: books.skill };
  const { token } = await signer.change("approval.issue", issued);
  expect(await codeOf(refund(1))).toBe("allowed");

  await DOWNFALLS[name](signer);
  expect((await showRequest(ops, id)).state).toBe("expired");
  expect(await codeOf(refund(2))).toBe("approval_required");
  expect(await codeOf(charge(confirming(token)))).toBe("invalid_confirmation");
  await approve(ops, await asked(charge()));
  expect(books.upstream.calls).toHaveLength(1);
  expect(await codeOf(charge())).toBe("allowed");

  if (name === "demoted") await ops.change("person.roles", { name, add: ["approver"] });
  expect(await codeOf(charge())).toBe("approval_required");
});

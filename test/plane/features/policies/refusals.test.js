import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { entriesOf, startEgressPlane } from "../../../support/egress.js";
import { approve, asked, deny, waitingFrom } from "../../../support/gates.js";
import { codeOf } from "../../../support/plane.js";
import { addPolicedService, allowRisk, fateOf } from "../../../support/policies.js";

const HOUR = 3_600_000;
const SMALL = [{ field: "amount", op: "<=", value: 5000 }];

let plane;
let ops;

beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
});

afterEach(() => vi.useRealTimers());

async function service(risk = "high") {
  await allowRisk(plane, risk);
  return addPolicedService(plane);
}

async function expectAsks(books, ...calls) {
  const before = [books.upstream.calls.length, (await books.show()).passed];
  for (const call of calls) expect(await fateOf(call()), String(call)).toBe("asks");
  expect([books.upstream.calls.length, (await books.show()).passed]).toEqual(before);
}

async function expectPasses(books, ...calls) {
  const before = books.upstream.calls.length;
  for (const call of calls) expect(await fateOf(call()), String(call)).toBe("passes");
  expect(books.upstream.calls).toHaveLength(before + calls.length);
}

async function laterTurn(books, hours = 0) {
  if (hours > 0) vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + hours * HOUR });
  books.turn = await plane.startTurn(books.agent);
}

test("Y1 no policy passes anything until the workspace's risk limit is raised to its gate", async () => {
  const books = await addPolicedService(plane);
  await books.turnOn();
  await expectAsks(books, () => books.charge(1));
  await allowRisk(plane, "low");
  await expectAsks(books, () => books.charge(1));
  await allowRisk(plane, "medium");
  await expectPasses(books, () => books.charge(1));
  expect(await waitingFrom(ops, books)).toEqual([]);
});

test("Y1 a policy in trial only records, and one that is off does not even that", async () => {
  const books = await service();
  const trials = async () =>
    (await entriesOf(plane)).filter(({ type, policy }) => type === "policy.trial" && policy === books.skill);
  await books.create({ when: SMALL });
  await expectAsks(
    books,
    () => books.charge(1),
    () => books.charge(9000),
  );
  expect(await trials()).toHaveLength(1);

  const { id } = await books.enable();
  await expectPasses(books, () => books.charge(2));
  expect((await entriesOf(plane)).findLast(({ type }) => type === "call.write").approval).toEqual({
    way: "policy",
    ref: id.replaceAll("-", "").slice(-16),
    policy: books.skill,
  });

  await ops.call("POST /v1/policies/{name}/disable", { params: { name: books.skill } });
  await expectAsks(books, () => books.charge(3));
  expect(await trials()).toHaveLength(1);
});

test("Y1 a new rule under an old name goes back to trial", async () => {
  const books = await service();
  await books.turnOn({ when: SMALL });
  await books.create();
  await expectAsks(
    books,
    () => books.charge(1),
    () => books.charge(9000),
  );
});

test("Y1 auto: never, a risk above the policy's, an exclusion, and a write with no gate all ask", async () => {
  const books = await service();
  await books.republish({
    "note.md": books.files["note.md"].replace("risk: low", "risk: low\n  auto: never"),
  });
  await books.turnOn({ select: { act: undefined, max_risk: "medium" } });
  await expectAsks(
    books,
    () => books.call("/notes", { method: "POST" }),
    () => books.post("/orders/7/refunds", { amount: 1 }),
    () => books.call("/undeclared", { method: "POST" }),
  );
  await expectPasses(books, () => books.charge(1));

  await books.turnOn({ select: { act: ["charge", "refund"], except: ["Create_Charge"] } });
  await expectAsks(books, () => books.charge(2));
  await expectPasses(books, () => books.post("/orders/7/refunds", { amount: 1 }));
});

test("Y1 a gate that is published or changed later asks until the policy is signed again", async () => {
  const books = await service();
  const original = books.files["charge.md"];
  await books.turnOn();
  await books.republish({
    "charge.md": `${original}More prose.\n`,
    "bulk.md": original.replace("create_charge", "bulk").replace(/matches.*/, "matches: POST /bulk"),
  });
  await expectAsks(books, () => books.post("/bulk", { amount: 1 }));
  await expectPasses(books, () => books.charge(1));

  await books.republish({ "charge.md": original.replace("meta.trace", "meta.trace, account") });
  await books.republish({ "charge.md": original });
  await expectAsks(books, () => books.charge(2));
  expect((await books.show()).gates.map(({ asks_because }) => asks_because)).toEqual(
    Array(2).fill("it is new or changed since the policy was turned on"),
  );

  await books.enable();
  await expectPasses(
    books,
    () => books.charge(2),
    () => books.post("/bulk", { amount: 1 }),
  );
});

test("Y1 a gate published between the card and the signature is not signed for", async () => {
  const books = await service();
  await books.create();
  const proposal = await ops.propose("policy.enable", { name: books.skill });
  await books.republish({ "charge.md": books.files["charge.md"].replace("POST /charges", "POST /payouts") });
  expect(await codeOf(ops.confirm(proposal))).toBe("effect_changed");
});

test("Y1 a call that meets two gates needs both covered, and another agent is not served", async () => {
  const books = await service();
  await books.republish({
    "audit.md": "---\noperation: any\napproval: {requires: other, matches: POST /charges}\n---\n",
  });
  await books.turnOn();
  await expectAsks(books, () => books.charge(1));
  await plane.addAgent("bystander");
  await books.turnOn({ select: { act: ["charge", "other"], agent: "bystander" } });
  await expectAsks(books, () => books.charge(1));
  await books.turnOn({ select: { act: ["charge", "other"], agent: books.agent.name } });
  await expectPasses(books, () => books.charge(1));
});

test("Y1 a policy passes nothing past a write flag, a freeze or a person's no", async () => {
  const books = await service();
  await deny(ops, await asked(books.charge(13)));
  await books.turnOn();
  expect(await codeOf(books.charge(13))).toBe("approval_denied");
  await laterTurn(books, 1);
  await expectAsks(books, () => books.charge(13));
  await expectPasses(books, () => books.charge(14));

  await ops.call("POST /v1/skills/{name}/writes-off", { params: { name: books.skill } });
  expect(await codeOf(books.charge(1))).toBe("writes_disabled");
  await ops.change("skill.writes_on", { name: books.skill });
  await ops.freeze({ scope: "agent", scope_id: books.agent.name });
  expect(await codeOf(books.charge(1))).toBe("frozen");
  expect(books.upstream.calls).toHaveLength(1);
});

test("Y2 an absent field, a number as text, a negative amount and an unlisted field ask", async () => {
  const books = await service();
  await books.turnOn({ when: SMALL });
  const form = (text) => () =>
    books.post("/charges", text, { headers: { "content-type": "application/x-www-form-urlencoded" } });
  const charging = (amounts) => amounts.map((amount) => () => books.charge(amount));
  await expectAsks(
    books,
    ...charging(['"5"', "-5", "-1e-9", "5001", "5000.000000000000000001", "1e400", "1e-400"]),
    ...charging(["null", "true", "[5]", '{"value":5}']),
    () => books.post("/charges", { customer: "c" }),
    () => books.post("/charges", { amount: 5, currency: "btc" }),
    () => books.post("/charges", { amount: 5, meta: { trace: "t", to: "x" } }),
    () => books.post("/charges?account=other", { amount: 5 }),
    () => books.post("/charges", { amount: 5 }, { headers: { "x-account": "other" } }),
    () => books.post("/charges?amount=5", "amount is 9000", { headers: { "content-type": "text/plain" } }),
    () => books.tool("charge", { amount: "5" }),
    form("amount=900000e-3"),
    form("amount=0x10"),
  );
  await expectPasses(
    books,
    ...charging(["5000", "5e3", "5000.00", "0", "-0", "0.5"]),
    () => books.post("/charges", { amount: 5, idempotency_key: "k", meta: { trace: "t" } }),
    form("amount=5&customer=c"),
  );
  expect((await books.tool("charge", { amount: 5 })).json.approval.way).toBe("policy");
});

test("Y2 a tested field that is in the query and not in the body asks", async () => {
  const books = await service();
  await books.turnOn({ when: SMALL });
  const asForm = { headers: { "content-type": "application/x-www-form-urlencoded" } };
  await expectAsks(
    books,
    () => books.post("/charges?amount=5", { customer: "c" }),
    () => books.post("/charges?amount=5", {}),
    () => books.post("/charges?amount=5", "customer=c", asForm),
  );
  await expectPasses(
    books,
    () => books.post("/charges?amount=5", { amount: 5 }),
    () => books.post("/charges?customer=c", { amount: 5 }),
    () => books.post("/charges?amount=5&customer=c"),
  );
});

test("Y2 2^53+1 is not 2^53", async () => {
  const books = await service();
  for (const op of ["<=", "="]) {
    await books.turnOn({ when: [{ field: "amount", op, value: { number: "9007199254740992" } }] });
    await expectAsks(books, () => books.charge("9007199254740993"));
    await expectPasses(books, () => books.charge("9007199254740992"));
  }
});

test("Y2 a != is not escaped by absence, another type or another spelling", async () => {
  const books = await service();
  await books.turnOn({ when: [...SMALL, { field: "customer", op: "!=", value: "vip" }] });
  await expectAsks(
    books,
    ...["vip", "VIP", " vip\u200b", "ｖｉｐ", ["vip"], 7, null].map(
      (customer) => () => books.charge(1, customer),
    ),
    () => books.post("/charges", { amount: 1 }),
  );
  await expectPasses(books, () => books.charge(1, "other"));
});

test("Y2 each item of a list must pass, and only a test that names a negative number lets one in", async () => {
  const books = await service();
  const when = [
    { field: "tags[]", op: "in", value: ["spam", "read"] },
    { field: "amount", op: ">=", value: -10 },
  ];
  await books.turnOn({ select: { act: "refund" }, when });
  const refund =
    (tags, amount = 1) =>
    () =>
      books.post("/orders/7/refunds", { tags, amount });
  await expectAsks(books, refund(["spam", "trash"]), refund([]), refund([["spam"]]), refund(["spam"], -11));
  await expectPasses(books, refund(["spam", "read"]), refund(["spam"], -10));
});

const race = async (count, call) =>
  (await Promise.all(Array.from({ length: count }, (_, index) => fateOf(call(index))))).filter(
    (fate) => fate === "passes",
  ).length;

test("Y3 racing callers get exactly the cap of a turn, and of any 24 hours", async () => {
  const books = await service();
  await books.turnOn({ caps: { per_turn: 5, per_day: 8 } });
  expect(await race(20, (index) => books.charge(index))).toBe(5);
  await laterTurn(books, 12);
  expect(await race(20, () => books.charge(77))).toBe(3);
  expect(books.upstream.calls).toHaveLength(8);

  await ops.call("POST /v1/policies/{name}/disable", { params: { name: books.skill } });
  await books.enable();
  await laterTurn(books, 11.9);
  await expectAsks(books, () => books.charge(78));
  await approve(ops, await asked(books.charge(78)));
  await expectPasses(books, () => books.charge(78));

  await laterTurn(books, 0.2);
  expect(await race(4, () => books.charge(79))).toBe(4);
  await laterTurn(books);
  expect(await race(4, () => books.charge(80))).toBe(1);
  expect((await books.show()).passed).toMatchObject({ ever: 13, last_day: 8 });
});

test("Y3 racing callers fill a daily sum exactly, and a negative amount makes no room", async () => {
  const books = await service();
  await books.turnOn({
    when: [{ field: "amount", op: ">", value: -1 }],
    caps: { per_turn: 99, per_day: 99, daily_sum: { field: "amount", max: 0.75 } },
  });
  expect(await race(20, (index) => books.charge(0.1, `cus_${index}`))).toBe(7);
  await expectAsks(
    books,
    () => books.charge(-0.5),
    () => books.charge("0.050000000000000001"),
  );
  await expectPasses(books, () => books.charge(0.05));
  await plane.stop();
  await plane.start();
  await expectAsks(books, () => books.charge(0.01));
  expect((await books.show()).passed.last_day_sum).toBe("0.75");
});

test("Y4 a policy with no cap, a lone !=, or a test on an unbound field is refused", async () => {
  const books = await service();
  const faults = [
    [{ caps: undefined }, "caps: is required"],
    [{ caps: { per_turn: 5 } }, "caps.per_day: is required"],
    [{ caps: { per_turn: 0, per_day: 5 } }, "caps.per_turn"],
    [{ when: [{ field: "customer", op: "!=", value: "vip" }] }, "must stand beside"],
    [{ when: [{ field: "currency", op: "=", value: "eur" }] }, "binds currency. They bind: customer, amount"],
    [{ when: [{ field: "idempotency_key", op: "=", value: "k" }] }, "only bound fields"],
    [{ caps: { per_turn: 1, per_day: 1, daily_sum: { field: "fee", max: 1 } } }, "binds fee"],
    [{ when: [{ field: "amount", op: "<", value: "5" }] }, "without quotes"],
    [{ when: [{ field: "amount", op: "in", value: 5 }] }, "a list for in"],
    [{ when: [{ field: "amount", op: "=", value: { number: "five" } }] }, "when.0.value"],
    [{ select: { act: "chrage" } }, "no gate here has chrage"],
    [{ select: { act: [] } }, "select.act"],
    [{ select: { act: undefined, skill: undefined } }, "must give an act"],
    [{ select: { exept: ["charge"] } }, "exept"],
    [{ state: "on" }, "state"],
  ];
  for (const [parts, message] of faults)
    await expect(books.create(parts)).rejects.toMatchObject({
      code: "invalid_input",
      message: expect.stringContaining(message),
    });
  expect(await codeOf(books.show())).toBe("not_found");
  expect((await books.create({ when: SMALL })).state).toBe("trial");
});

test("Y4 making or enabling one takes approvals:delegate and approvals:answer, and turning it off less", async () => {
  const books = await service();
  const holding = async (name, authorities) => {
    await ops.change("role.set", { name, authorities: ["workspace:read", ...authorities] });
    return plane.addPerson(name, [name]);
  };
  const lacking = [
    await plane.addPerson("approver", ["approver"]),
    await holding("half", ["approvals:delegate"]),
  ];
  const whole = await holding("whole", ["approvals:delegate", "approvals:answer"]);
  const params = { name: books.skill };
  for (const [kind, request] of [
    ["policy.create", books.policy()],
    ["policy.enable", params],
  ]) {
    const proposal = await whole.propose(kind, request);
    for (const person of lacking) {
      expect(await codeOf(person.propose(kind, request))).toBe("forbidden");
      expect(await codeOf(person.confirm(proposal))).toBe("forbidden");
    }
    expect(await fateOf(books.charge(1))).toBe("asks");
    await whole.confirm(proposal);
  }

  expect(await codeOf(lacking[0].call("POST /v1/policies/{name}/disable", { params }))).toBe("forbidden");
  await expectPasses(books, () => books.charge(1));
  await (await plane.addPerson("oncall", ["responder"])).call("POST /v1/policies/{name}/disable", { params });
  await expectAsks(books, () => books.charge(1));
});

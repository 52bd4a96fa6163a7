import { sql } from "kysely";
import { afterEach, expect, test, vi } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/lib/base/time.ts";
import { ALWAYS_KEPT } from "../../src/lib/store/single-use.ts";
import { EXCHANGE, postForm, prepareDelegation } from "../support/delegation.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, asked, showRequest } from "../support/gates.js";
import { entries } from "../support/host.js";
import { codeOf, startPlane } from "../support/plane.js";
import { expectAllowed, submit } from "../support/refusals.js";

const YEAR = 365 * DAY;
const CHARGE = { customer: "cus_1", amount: 5 };

const move = (ms) => {
  const now = Date.now() + ms;
  vi.useFakeTimers({ toFake: ["Date"] }).setSystemTime(now);
};

afterEach(() => vi.useRealTimers());

/** The plane sees the present time, and then an earlier one. */
const WAYS_BACK = {
  async "while it runs"(plane, ms) {
    plane.store.clock.now();
    move(-ms);
    plane.store.clock.now();
    await plane.store.clock.settled();
  },
  async "across a restart"(plane, ms) {
    await plane.stop();
    move(-ms);
    await plane.start();
  },
};
const setBack = WAYS_BACK["while it runs"];

test.each(Object.entries(WAYS_BACK))("N3 a clock set back %s revives nothing", async (_, goBack) => {
  const plane = await startEgressPlane({}, { watchesClock: true });
  const { ops } = plane;
  const idle = await plane.addPerson("oncall", ["lifter"]);
  const service = await addGatedService(plane);
  const yes = await asked(service.post("/charges", CHARGE));
  await approve(ops, yes);
  const unanswered = await asked(service.post("/charges", { ...CHARGE, amount: 6 }));
  const proposal = await ops.propose("agent.add", { name: "late", scopes: [] });
  const confirmation = await ops.decision(proposal);
  const { token } = await ops.change("token.create", {
    name: "ci",
    authorities: ["workspace:read"],
    ttl: "1h",
  });
  const { scene } = await prepareDelegation(plane);
  const { person, grant } = await scene();

  move(40 * DAY);
  await goBack(plane, 40 * DAY);

  expect(await codeOf(idle.call("GET /v1/status"))).toBe("invalid_token");
  for (const each of [ops, person]) await each.logIn(plane);
  for (const id of [yes, unanswered]) expect(await showRequest(ops, id)).toMatchObject({ state: "expired" });
  expect(await codeOf(submit(ops, proposal, confirmation))).toBe("expired");
  expect(await codeOf(service.post("/charges", CHARGE))).toBe("turn_ended");
  await asked(service.post("/charges", CHARGE, { token: service.agent.key }));
  expect(await codeOf(plane.api("/v1/status", { token }))).toBe("invalid_token");
  expect(await person.call("GET /v1/grants/{id}", { params: { id: grant.id } })).toMatchObject({
    state: "expired",
  });
  expect(service.upstream.calls).toEqual([]);

  await plane.stop();
  await plane.start();
  expect(await entries(plane, { type: "clock.set_back" })).toHaveLength(1);
});

test("N3 a vote stays lapsed, even if it is sent again", async () => {
  const plane = await startPlane({ watchesClock: true });
  const { ops } = plane;
  const oncall = await plane.addPerson("oncall", ["lifter"]);
  await ops.change("setting.set", { key: "lift_quorum", value: "2" }, { cosigners: [oncall] });
  const freeze = await ops.freeze();
  const call = vi.spyOn(oncall, "call");
  await oncall.vote(freeze);
  const sent = call.mock.lastCall;
  move(2 * DAY);
  await setBack(plane, 2 * DAY);
  await oncall.call(...sent);
  expect(await ops.vote(freeze)).toMatchObject({ state: "active", votes: [{ person: "ops" }] });
  move(SECOND);
  expect(await oncall.vote(freeze)).toMatchObject({ state: "lifted" });
});

test("N3 a delegated token stays expired and an assertion stays used, and new ones work", async () => {
  const plane = await startPlane({ watchesClock: true });
  const { books, scene } = await prepareDelegation(plane);
  const { agent, grant, token } = await scene();
  const form = { ...(await agent.credentials()), ...EXCHANGE, subject_token: grant.subject };
  await expectAllowed(postForm(plane, "/oauth/token", form));
  move(30 * MINUTE);
  await plane.store.write(async (tx) => {
    for (let use = 0; use < 256; use += 1) await tx.useOnce(`sweeps ${use}`, tx.now);
  });
  await setBack(plane, 30 * MINUTE);

  expect(await books.introspect(token)).toMatchObject({ active: false });
  expect((await postForm(plane, "/oauth/token", form)).json.error_description).toContain("has been used");
  const fresh = (await agent.exchange(grant.subject)).json.access_token;
  expect(await books.introspect(fresh)).toMatchObject({ active: true });
});

test("expired single-use values beyond the newest are forgotten", async () => {
  const { store } = await startPlane();
  await store.write(async (tx) => {
    await sql`insert into spent with recursive n (i) as (select 1 union all select i + 1 from n
      where i < ${sql.lit(ALWAYS_KEPT + 10)}) select 'old ' || i, i from n`.execute(tx.db);
    for (let use = 0; use < 256; use += 1) await tx.useOnce(`new ${use}`, tx.now + HOUR);
  });
  const { rows } = await sql`select min(keep_until) as oldest from spent`.execute(store.reader().db);
  expect(rows[0].oldest).toBeGreaterThan(10);
  expect(rows[0].oldest).toBeLessThan(300);
});

test("N3 calls that race the step are refused, and a freeze is stored", async () => {
  const plane = await startEgressPlane({}, { watchesClock: true });
  const service = await plane.addService();
  await expectAllowed(service.call());
  move(HOUR);
  await plane.api("/healthz");
  move(-HOUR);
  const codes = await Promise.all(Array.from({ length: 20 }, () => codeOf(service.call())));
  expect(new Set(codes)).toEqual(new Set(["turn_ended"]));
  move(-HOUR);
  expect(await plane.ops.freeze()).toMatchObject({ state: "active" });
});

test("what a clock a year ahead gave out lasts no longer once it is corrected", async () => {
  const plane = await startEgressPlane({}, { watchesClock: true });
  move(YEAR);
  await plane.ops.logIn(plane);
  const service = await addGatedService(plane);
  const waiting = await asked(service.post("/charges", CHARGE));
  await setBack(plane, YEAR);

  await approve(plane.ops, waiting);
  await expectAllowed(service.post("/charges", CHARGE));
  move(6 * MINUTE);
  expect(await codeOf(service.call())).toBe("turn_ended");
  await expectAllowed(service.call("/", { token: service.agent.key }));
  expect(await plane.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("an instance whose clock is seconds behind the last one's ends nothing that is live", async () => {
  const plane = await startEgressPlane({}, { watchesClock: true });
  const service = await addGatedService(plane);
  await approve(plane.ops, await asked(service.post("/charges", CHARGE)));
  const { books, scene } = await prepareDelegation(plane);
  const { token } = await scene();
  const proposal = await plane.ops.propose("agent.add", { name: "late", scopes: [] });
  await WAYS_BACK["across a restart"](plane, 5 * SECOND);
  await expectAllowed(submit(plane.ops, proposal, await plane.ops.decision(proposal)));
  await expectAllowed(service.post("/charges", CHARGE));
  expect(await books.introspect(token)).toMatchObject({ active: true });
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startEgressPlane } from "../../../support/egress.js";
import { approve, asked, deny } from "../../../support/gates.js";
import { addPolicedService, allowRisk, fateOf } from "../../../support/policies.js";

const FILE = `name: small-charges
select: {act: charge, max_risk: medium, except: [refund_all]}
when:
  - {field: amount, op: "<=", value: 5000}
caps: {per_turn: 5, per_day: 200, daily_sum: {field: amount, max: 100000}}
`;
const WIDE = { env: { COLUMNS: "200" } };

let plane;
let ops;
let books;

/** The clock stands still, so a wait is as long as it is told to be. */
async function answered(answer, amount, customer) {
  const id = await asked(books.charge(amount, customer));
  vi.setSystemTime(Date.now() + 2000);
  return answer(ops, id);
}

beforeAll(async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  plane = await startEgressPlane();
  ({ ops } = plane);
  books = await addPolicedService(plane);
  await answered(deny, 9000);
  await answered(deny, 13, "\x1b[2Jevil");
  await answered(deny, 14);
  for (const amount of [1, 2, 3, 4]) await answered(approve, amount);
  await books.charge(1);
  for (let order = 1; order <= 5; order += 1)
    await approve(ops, await asked(books.post(`/orders/${order}/refunds`, {})));
  await Promise.all([books.call("/customers"), books.tool("search")]);
  vi.setSystemTime(Date.now() + 1000);
  writeFileSync(join(ops.home, "small.yaml"), FILE);
});

afterAll(() => vi.useRealTimers());

test("a draft is replayed, with the caps as they would have filled and the declined calls first", async () => {
  const replay = await ops.json(["policies", "replay", "small.yaml"]);
  expect(replay).toMatchObject({
    requests: 7,
    would_pass: 5,
    would_ask: 2,
    declined: 2,
    approved: 3,
    over_risk_limit: 5,
  });
  expect(replay.reasons.map(({ reason }) => reason)).toEqual([
    "it fails: amount is at most 5000",
    "the cap for its turn was reached",
  ]);
  expect(replay.declined_calls[0]).toMatchObject({
    declined_by: "ops",
    gist: expect.stringContaining("amount=14"),
  });

  const { stdout } = await ops.run(["policies", "replay", "-"], {
    input: `\ufeff${FILE.replaceAll("\n", "\r\n\r\n")}`,
    ...WIDE,
  });
  expect(stdout).toContain(
    "5 would have gone through, 2 would still ask, 2 of those that pass were declined by a person.",
  );
  expect(stdout).toContain("evil");
  expect(stdout).not.toContain("\x1b");
  const lately = await ops.call("POST /v1/policy-replays", { body: books.policy(), query: { since: "4s" } });
  expect(lately.requests).toBe(1);
});

test("usage counts each agent and gate, and points out the gate that is always approved", async () => {
  const { agents, gates } = await ops.json(["usage"]);
  expect(agents).toMatchObject([
    { agent: books.agent.name, calls: 3, reads: 2, writes: 1, asks: 12, denied: 3 },
  ]);
  expect(gates).toMatchObject([
    {
      act: "charge",
      calls: 1,
      asks: 7,
      approved: 4,
      denied: 3,
      waited_ms: 14_000,
      median_wait_ms: 2000,
      always_approved: false,
    },
    { act: "refund", calls: 0, asks: 5, approved: 5, always_approved: true, policy_allowed: true },
  ]);
  const { stdout } = await ops.run(["usage"], WIDE);
  expect(stdout).toMatch(/create_charge +1 █████ +7 █████ +3 +0 +14 s +2 s\n.*create_refund +0 +5 ███▋/);
  expect(stdout).toMatch(/Always approved unchanged\n.*create_refund: 5 approvals and no denial/);
  expect((await ops.call("GET /v1/usage", { query: { agent: "admin" } })).agents).toEqual([]);
});

test("a policy goes from a file through its trial to on, off and away", async () => {
  const sign = ["--passphrase-file", ops.passphraseFile];
  const created = await ops.run(["policies", "create", "small.yaml", ...sign], WIDE);
  for (const words of [
    "Any agent may charge without asking, up to medium risk, but never refund_all,\n  if amount is at most 5000.",
    "At most 5 calls in a turn, and 200 in any 24 hours.",
    "it does not test customer",
    "except names refund_all, and no gate is called that",
    "auto_approve_max_risk is none",
  ])
    expect(created.stderr).toContain(words);
  expect(created.stderr).toMatch(/not part of what you sign\n +declined +│ by ops.*amount=14/);
  expect(created.stdout).toContain("outturn policies enable small-charges");
  expect((await ops.signed(["policies", "create", "small.yaml"])).changed).toBe(false);

  await answered(approve, 21);
  await answered(deny, 6000);
  await allowRisk(plane, "medium");
  const enabled = await ops.run(["policies", "enable", "small-charges", ...sign], WIDE);
  expect(enabled.stderr).toMatch(/LOOSENS SAFETY\n.*200 calls a day at service-1\/create_charge/);
  expect(enabled.stderr).toMatch(/trial +│ 1 would have gone through, 1 would still ask, none of those/);

  vi.setSystemTime(Date.now() + 1000);
  expect(await fateOf(books.charge(22))).toBe("passes");
  const shown = await ops.run(["policies", "show", "small-charges"], WIDE);
  expect(shown.stdout).toMatch(
    /on, signed by ops.*1 of 200.*adds up to 22.*During its trial\n1 would have gone/s,
  );
  expect((await ops.call("GET /v1/usage")).gates[0]).toMatchObject({ by_policy: 1, asks: 9, calls: 2 });

  await ops.json(["policies", "disable", "small-charges"]);
  expect((await ops.json(["policies", "list"])).items).toMatchObject([
    { name: "small-charges", state: "off" },
  ]);
  await ops.signed(["policies", "remove", "small-charges"]);
  expect((await ops.run(["policies", "replay", "small-charges"])).stderr).toContain(
    "There is no policy small-charges",
  );
});

test("a replay counts each request once over a long history, and the day's cap moves with it", async () => {
  const other = await addPolicedService(plane);
  const id = await asked(other.charge(1));
  await plane.store.write(async ({ db }) => {
    const real = await db.selectFrom("intents").selectAll().where("id", "=", id).executeTakeFirst();
    for (let day = 0; day < 9; day += 1) {
      const asked_at = real.asked_at - (9 - day) * 86_400_000;
      const copy = (_, index) => ({
        ...real,
        id: `${id.slice(0, 6)}00-${day}-${index}`,
        asked_at,
        open_until: 0,
      });
      await db
        .insertInto("intents")
        .values(Array.from({ length: 500 }, copy))
        .execute();
    }
  });
  const body = other.policy({ caps: { per_turn: 9999, per_day: 100 } });
  expect(await ops.call("POST /v1/policy-replays", { body })).toMatchObject({
    requests: 4501,
    would_pass: 901,
  });
});

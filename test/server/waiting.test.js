import { beforeAll, expect, test, vi } from "vitest";
import { LIMITS } from "../../src/lib/base/limits.ts";
import { Lookout } from "../../src/lib/plane/routing/lookout.ts";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, asked, deny } from "../support/gates.js";

let plane;

beforeAll(async () => {
  plane = await startEgressPlane();
});

const many = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)));

test("N2 a thousand waiters share each look, and only those whose wait is over wake", async () => {
  const closing = new AbortController();
  const lookout = new Lookout(plane.store, closing.signal);
  const look = vi.fn(async (_reader, keys) => keys.filter((key) => key !== "answered"));
  const woken = vi.fn();
  const crowd = many(1000, (index) => lookout.waitWhile(look, `${index}`, 60_000, () => false).then(woken));
  await Promise.all([
    lookout.waitWhile(look, "answered", 60_000, () => false),
    lookout.waitWhile(look, "timed out", 0, () => false),
    lookout.waitWhile(look, "hung up", 60_000, () => true),
  ]);
  expect([look.mock.calls.length, woken.mock.calls.length]).toEqual([2, 0]);
  closing.abort();
  await crowd;
});

test("N2 calls that wait for an answer leave their agent free to work, and all hear it", async () => {
  const service = await addGatedService(plane);
  const id = await asked(service.tool("charge", { customer: "cus_1", amount: 1 }));
  const waiting = { token: service.turn.turn_token, headers: { prefer: "wait=60" } };
  const answers = many(100, () => plane.gateway(`/approvals/${id}`, waiting));
  expect((await service.call("/")).status).toBe(200);
  await deny(plane.ops, id);
  expect(new Set((await answers).map(({ json }) => json.state))).toEqual(new Set(["denied"]));
});

test("N2 an agent's pending requests are limited across its sessions, and nobody else's are", async () => {
  // A thousand real requests would take a while on PostgreSQL.
  vi.spyOn(LIMITS, "pendingPerAgent", "get").mockReturnValue(12);
  const [service, other] = [await addGatedService(plane), await addGatedService(plane)];
  const charge = async (amount) =>
    service.tool(
      "charge",
      { customer: "cus_1", amount },
      { token: (await plane.startTurn(service.agent)).turn_token },
    );
  const replies = await many(15, charge);
  expect(replies.map(({ status }) => status).sort()).toEqual([...Array(12).fill(428), 429, 429, 429]);
  expect((await charge(20)).json.detail).toContain("This agent has reached the limit of 12 pending");
  expect((await plane.api("/metrics")).text).toContain(
    'outturn_limits_reached_total{limit="pending_per_agent"} 4',
  );

  await asked(other.tool("charge", { customer: "cus_1", amount: 1 }));
  await deny(plane.ops, replies.find(({ status }) => status === 428).json.approval);
  await asked(charge(21));
});

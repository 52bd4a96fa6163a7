import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { FairShares, MAX_IN_LINE, PLACES } from "../../src/lib/plane/routing/fair-shares.ts";
import { LimitLog } from "../../src/lib/server/limit-log.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const turnOf = (agent) => ({ aud: "outturn:gateway", workspace: "default", agent });
const never = () => new Promise(() => {});

/** How many requests of each agent one thread serves in two seconds, in the order that they are let through. */
async function served(agents) {
  const shares = new FairShares(() => {});
  let [thread, isOver] = [Promise.resolve(), false];
  const work = (ms) => (thread = thread.then(() => new Promise((done) => setTimeout(done, ms))));
  const counts = agents.map(() => 0);
  for (const [index, { callers, costMs }] of agents.entries()) {
    Array.from({ length: callers }, async () => {
      for (; !isOver; counts[index] += 1) await shares.run(turnOf(`agent-${index}`), () => work(costMs));
    });
  }
  await vi.advanceTimersByTimeAsync(2000);
  isOver = true;
  vi.clearAllTimers();
  return counts;
}

test.each([1, 8])("N2 an agent with %i callers keeps half its rate beside a flood", async (callers) => {
  const [own, flood] = await served([
    { callers, costMs: 1 },
    { callers: 300, costMs: 3 },
  ]);
  expect(own).toBeGreaterThan(1000);
  expect(flood).toBeGreaterThan(50);
});

test("no time is lost, whether an agent floods alone or two do", async () => {
  const flood = { callers: 300, costMs: 1 };
  expect(await served([flood])).toEqual([2000]);
  const [one, other] = await served([flood, flood]);
  expect(one + other).toBeGreaterThan(1900);
  expect(Math.min(one, other)).toBeGreaterThan(800);
});

test("a full line is refused, holds up nobody else, and moves on when work is stuck", async () => {
  const shares = new FairShares(() => {});
  const stuck = vi.fn(never);
  for (let count = 0; count < PLACES + MAX_IN_LINE; count += 1) shares.run(turnOf("busy"), stuck);
  expect(stuck).toHaveBeenCalledTimes(PLACES);
  await expect(shares.run(turnOf("busy"), stuck)).rejects.toMatchObject({ code: "too_many" });
  expect(await shares.run(turnOf("other"), async () => "served")).toBe("served");
  expect(await shares.run({ aud: "outturn:api" }, async () => "served")).toBe("served");
  await vi.advanceTimersByTimeAsync(1500);
  expect(stuck).toHaveBeenCalledTimes(2 * PLACES);
});

test("a limit that keeps biting is logged at once, and then once a minute", () => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const limits = new LimitLog();
  for (let count = 0; count < 500; count += 1) limits.note("agent_share", turnOf("busy"));
  vi.advanceTimersByTime(5 * 60_000);
  limits.note("agent_share");
  expect(write.mock.calls.map(([line]) => JSON.parse(line))).toMatchObject([
    { level: "warn", event: "limit.reached", limit: "agent_share", agent: "busy", count: 1 },
    { count: 499 },
    { count: 1 },
  ]);
  expect(limits.totals.get("agent_share")).toBe(501);
});

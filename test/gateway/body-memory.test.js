import { request } from "node:http";
import { beforeAll, expect, test } from "vitest";
import { eventually } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService } from "../support/gates.js";
import { codeOf } from "../support/plane.js";

const MIB = 1024 * 1024;
const BIG = "x".repeat(100_000);

let plane;

beforeAll(async () => {
  plane = await startEgressPlane();
});

/** Says that a body is coming, and never sends it. One that finds no room tries again. Gives what hangs up. */
function stall(url, token, bytes) {
  const headers = { authorization: `Bearer ${token}`, "content-length": bytes };
  let outgoing;
  const send = () => {
    outgoing = request(url, { method: "POST", headers, agent: false }, (refusal) => {
      refusal.destroy();
      send();
    });
    outgoing.on("error", () => {}).write("{");
  };
  send();
  return () => outgoing.destroy();
}

test("an agent's bodies have one share of memory, over its sessions and routes, which it gets back", async () => {
  const [greedy, other] = [await addGatedService(plane), await addGatedService(plane)];
  const hangUps = [
    stall(`${plane.gatewayUrl}${greedy.prefix}/charges`, greedy.agent.key, 8 * MIB),
    stall(`${plane.gatewayUrl}/turn/check`, (await plane.startTurn(greedy.agent)).turn_token, 8 * MIB),
  ];
  const headers = { connection: "keep-alive" };
  const charge = (service, note) => codeOf(service.post("/charges", { customer: "c", note }, { headers }));
  await eventually(async () => expect(await charge(greedy, BIG)).toBe("too_many"));
  expect(await codeOf(greedy.tool("charge", { note: BIG }, { headers }))).toBe("too_many");
  expect(await charge(greedy, "small")).toBe("approval_required");
  expect(await charge(other, BIG)).toBe("approval_required");

  for (const hangUp of hangUps) hangUp();
  const large = "x".repeat(6 * MIB);
  const search = () => codeOf(greedy.tool("search", { note: large }, { headers }));
  await eventually(async () =>
    expect(await Promise.all([search(), search()])).toEqual(["allowed", "allowed"]),
  );
  for (const _ of [1, 2, 3]) expect(await search()).toBe("allowed");
});

test("with no room left on the API's port, a freeze of any size goes through", async () => {
  const viewers = [await plane.addPerson("one", ["viewer"]), await plane.addPerson("two", ["viewer"])];
  const hangUps = viewers.map(({ token }) => stall(`${plane.url}/v1/proposals`, token, 24 * MIB));
  const drill = () => codeOf(plane.ops.call("POST /v1/freezes/check", { body: { reason: BIG } }));
  await eventually(async () => expect(await drill()).toBe("too_many"));
  expect(await plane.ops.freeze({ scope: "global", reason: BIG })).toMatchObject({ state: "active" });
  for (const hangUp of hangUps) hangUp();
  await eventually(async () => expect(await drill()).toBe("allowed"));
});

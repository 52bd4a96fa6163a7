import { once } from "node:events";
import { get } from "node:http";
import { sql } from "kysely";
import { afterEach, expect, test, vi } from "vitest";
import { MAX_ENTRIES_PER_MINUTE } from "../../src/lib/plane/routing/refusal-log.ts";
import { eventually } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { entries, newPath } from "../support/host.js";
import { codeOf, startPlane } from "../support/plane.js";
import { onPostgres } from "../support/postgres.js";

afterEach(() => vi.useRealTimers());

const many = (count, call) => Promise.all(Array.from({ length: count }, () => codeOf(call())));

test("F11 an agent that floods the record is stopped at the reserve, and a freeze is stored", async () => {
  const plane = await startEgressPlane();
  const { ops } = plane;
  const service = await plane.addService();
  const size = onPostgres
    ? sql`select pg_database_size(current_database()) as bytes`
    : sql`select page_count * page_size as bytes from pragma_page_count, pragma_page_size`;
  const { bytes } = (await size.execute(plane.store.reader().db)).rows[0];
  await plane.reconfigure({ max_database_mib: bytes / 2 ** 20 + 1.4, disk_reserve_mib: 1 });

  const flood = () => many(20, () => service.call(`/${"a/".repeat(240)}`));
  for (let round = 0; !(await flood()).includes("unavailable"); round += 1) expect(round).toBeLessThan(100);
  const [sent, { seq }] = [service.upstream.calls.length, await ops.call("GET /v1/audit/checkpoint")];
  expect(new Set(await flood())).toEqual(new Set(["unavailable"]));
  expect(await codeOf(plane.startTurn(service.agent))).toBe("unavailable");
  expect(await ops.call("GET /v1/audit/checkpoint")).toMatchObject({ seq });
  const doctor = await ops.run(["doctor", "--json"]);
  expect(doctor.json.checks.find(({ check }) => check === "disk")).toMatchObject({ status: "failed" });

  const freeze = await ops.json(["freeze", "--all"]);
  expect(new Set(await flood())).toEqual(new Set(["frozen"]));
  expect(await ops.call("GET /v1/audit/checkpoint")).toMatchObject({ seq: seq + 1 });
  expect(service.upstream.calls).toHaveLength(sent);
  expect(await ops.vote(freeze)).toMatchObject({ state: "lifted" });

  // PostgreSQL's files shrink only with VACUUM FULL.
  if (onPostgres) await plane.reconfigure({ max_database_mib: 1000 });
  else
    await ops.json(["audit", "archive", "--data", plane.data, "--before", "2999-01-01", "--out", newPath()]);
  await eventually(async () =>
    expect(await codeOf(service.call("/", { token: service.agent.key }))).toBe("allowed"),
  );
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("F11 a flood of refusals folds into a counted entry, and others' refusals keep their own", async () => {
  const plane = await startPlane();
  const [loud, quiet] = [await plane.addAgent("loud"), await plane.addAgent("quiet")];
  vi.useFakeTimers({ toFake: ["Date"] });
  const refuse = ({ key }) => plane.gateway("/to/nowhere.test/", { token: key });
  for (let round = 0; round < 5; round += 1) await many(50, () => refuse(loud));
  await refuse(quiet);
  expect(await entries(plane, { type: "call.refused", agent: "loud" })).toHaveLength(MAX_ENTRIES_PER_MINUTE);
  expect(await entries(plane, { type: "call.refused", agent: "quiet" })).toHaveLength(1);

  vi.advanceTimersByTime(61_000);
  await refuse(loud);
  expect(await entries(plane, { type: "refusals.folded" })).toMatchObject([
    { agent: "loud", code: "egress_denied", count: 250 - MAX_ENTRIES_PER_MINUTE },
  ]);
});

test.skipIf(onPostgres)(
  "F11 a freeze on a disk that is full fails, holds, and is written first",
  async () => {
    const plane = await startEgressPlane();
    const { ops } = plane;
    const viewer = await plane.addPerson("viewer", ["viewer"]);
    const service = await plane.addService({
      handler: (_call, response) => response.write("x".repeat(100_000)),
    });
    const headers = { authorization: `Bearer ${service.turn.turn_token}` };
    const [stream] = await once(get(plane.gatewayUrl + service.prefix, { headers }), "response");
    const cut = once(stream.resume(), "error");

    const { writers } = plane.store.backend;
    const limitPages = async (pages) => {
      const connection = await writers.acquireConnection();
      await connection.executeQuery(
        sql.raw(`pragma max_page_count = ${pages}`).compile(plane.store.reader().db),
      );
      await writers.releaseConnection(connection);
    };
    await limitPages(1);
    const drill = () => ops.call("POST /v1/freezes/check", { body: { scope: "global" } });
    while ((await codeOf(drill())) === "allowed");
    const { seq } = await ops.call("GET /v1/audit/checkpoint");

    const failed = await ops.run([
      "freeze",
      "--agent",
      service.agent.name,
      "--reason",
      "r".repeat(400),
      "--json",
    ]);
    expect(failed).toMatchObject({ status: 5, json: { held: true } });
    expect(failed.stderr).toMatch(/not stored.*disk is full/);
    expect(await codeOf(viewer.freeze())).toBe("unavailable");
    await cut;
    expect(await codeOf(service.call())).toBe("unavailable");
    expect((await plane.api("/readyz")).status).toBe(503);
    expect((await plane.api("/metrics")).text).toContain("outturn_freezes_unstored 2");

    await limitPages(1_000_000);
    expect(await codeOf(service.call())).toBe("frozen");
    expect(service.upstream.calls).toHaveLength(1);
    expect(await entries(plane, { type: "freeze.set" })).toMatchObject([{ seq: seq + 1, person: "ops" }]);
    expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  },
);

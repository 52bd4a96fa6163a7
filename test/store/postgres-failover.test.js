import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PostgresUrl } from "../../src/lib/net/postgres-url.ts";
import { openPool } from "../../src/lib/store/postgres-pool.ts";
import { copyInstance } from "../support/cluster.js";
import { atEnd, eventually } from "../support/command.js";
import { entriesOf, startEgressPlane } from "../support/egress.js";
import { backUp, serve } from "../support/host.js";
import { codeOf, http, startPlane } from "../support/plane.js";
import {
  freePort,
  hasPgBouncer,
  hasPostgres,
  newDatabase,
  query,
  startPgBouncer,
  startPostgres,
} from "../support/postgres.js";

async function startServer(options) {
  const server = await startPostgres(options);
  atEnd(server.remove);
  return server;
}

async function configure({ url }, name, value) {
  await query(url, `alter system set ${name} = '${value}'`);
  await query(url, "select pg_reload_conf()");
  await eventually(async () => expect((await query(url, `show ${name}`)).rows[0][name]).toBe(value));
}

const untilWaitingFor = ({ url }, event) =>
  eventually(async () =>
    expect(
      (await query(url, `select from pg_stat_activity where wait_event = '${event}'`)).rowCount,
    ).toBeGreaterThan(0),
  );

/**
 * Two instances serve one agent's reads, and another agent is frozen just before `mishap`. Afterwards the freeze
 * holds on both, reads are served again, and each read that was sent has its entry.
 */
async function expectToOutlive(database, mishap) {
  const plane = await startEgressPlane({}, { database });
  const ports = { port: await freePort(), gateway_port: await freePort() };
  const outbound = { caFile: plane.authority.caFile, resolver: async () => ["127.0.0.1"], env: {} };
  await serve(copyInstance(plane, database, ports), { outbound });
  const gateways = [plane.gatewayUrl, `http://127.0.0.1:${ports.gateway_port}`];
  const [busy, frozen] = [await plane.addService(), await plane.addService()];
  const call = (gateway, { prefix, turn }, path = "/") =>
    codeOf(http(gateway, prefix + path, { token: turn.turn_token }));

  const codes = new Set();
  let [sent, isOver] = [0, false];
  const callers = [...gateways, ...gateways, ...gateways].map(async (gateway) => {
    while (!isOver) codes.add(await call(gateway, busy, `/${++sent}`));
  });
  const expectReads = () => {
    const before = busy.upstream.calls.length;
    return eventually(() => expect(busy.upstream.calls.length).toBeGreaterThan(before + 40));
  };
  let freeze;
  try {
    await expectReads();
    for (const gateway of gateways) expect(await call(gateway, frozen)).toBe("allowed");
    freeze = await plane.ops.freeze({ scope: "agent", scope_id: frozen.agent.id });
    await mishap();
    await expectReads();
  } finally {
    isOver = true;
    await Promise.all(callers);
  }
  expect(["allowed", "unavailable"]).toEqual(expect.arrayContaining([...codes]));
  for (const gateway of gateways) {
    await eventually(async () => expect(await call(gateway, busy)).toBe("allowed"));
    expect(await call(gateway, frozen)).toBe("frozen");
  }
  expect(await plane.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  const entries = await entriesOf(plane);
  const recorded = new Set(entries.filter(({ type }) => type === "call.read").map(({ path }) => path));
  expect(busy.upstream.calls.filter(({ path }) => !recorded.has(path))).toEqual([]);
  expect(entries.filter(({ type }) => type === "freeze.set")).toHaveLength(1);

  await plane.ops.vote(freeze);
  expect(await codeOf(plane.startTurn(frozen.agent))).toBe("allowed");
  return plane;
}

describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
  test("a failover to a synchronous standby loses no freeze and no entry, and work resumes", async () => {
    const primary = await startServer();
    const name = new URL(await newDatabase(primary.url)).pathname;
    const standby = await startServer({ standbyOf: primary });
    await configure(primary, "synchronous_standby_names", "*");
    await eventually(async () =>
      expect((await query(primary.url, "select sync_state from pg_stat_replication")).rows).toEqual([
        { sync_state: "sync" },
      ]),
    );
    await expect(openPool(new PostgresUrl(standby.url), { max: 1 }).connect()).rejects.toThrow(
      "it is a standby",
    );

    const hosts = [standby, primary].map(({ port }) => `127.0.0.1:${port}`);
    await expectToOutlive(`postgres://outturn:${primary.password}@${hosts}${name}`, async () => {
      await primary.stop();
      await query(standby.url, "select pg_promote()");
    });
  });

  test("a read and a freeze wait for the standby, even where the server's default is not to", async () => {
    const server = await startServer({ settings: { synchronous_commit: "off" } });
    const plane = await startEgressPlane({}, { database: await newDatabase(server.url) });
    const service = await plane.addService();
    for (const act of [() => service.call(), () => plane.ops.freeze()]) {
      const before = service.upstream.calls.length;
      await configure(server, "synchronous_standby_names", "absent");
      let outcome = "waiting";
      const acting = codeOf(act()).then((code) => (outcome = code));
      await untilWaitingFor(server, "SyncRep");
      expect([outcome, service.upstream.calls.length]).toEqual(["waiting", before]);
      await configure(server, "synchronous_standby_names", "");
      expect(await acting).toBe("allowed");
    }
  });

  test("a primary that is made read-only is left for the host that took over", async () => {
    const primary = await startServer();
    const plane = await startEgressPlane({}, { database: await newDatabase(primary.url) });
    const service = await plane.addService();
    await plane.stop();
    const standby = await startServer({ standbyOf: primary });
    writeFileSync(
      join(plane.data, "database.url"),
      plane.database.replace(`:${primary.port}/`, `:${primary.port},127.0.0.1:${standby.port}/`),
    );
    await plane.start();
    expect(await codeOf(service.call())).toBe("allowed");
    await configure(primary, "default_transaction_read_only", "on");
    await query(standby.url, "select pg_promote()");
    await eventually(async () => expect(await codeOf(service.call())).toBe("allowed"));
    await eventually(() => plane.ops.freeze());
    expect(await codeOf(service.call())).toBe("frozen");
  });

  describe.skipIf(!hasPgBouncer)("behind PgBouncer, pooling by transaction", () => {
    test("a crash of the server loses no freeze and no entry, and work resumes", async () => {
      const server = await startServer();
      const database = await newDatabase((await startPgBouncer(server)).url);
      const plane = await expectToOutlive(database, () => server.stop().then(server.start));
      await backUp(plane);
    });

    test("a commit that the pooler loses is not said to have changed nothing", async () => {
      const server = await startServer();
      const plane = await startPlane({ database: await newDatabase((await startPgBouncer(server)).url) });
      const agent = await plane.addAgent("mail");
      await configure(server, "synchronous_standby_names", "absent");
      const suspending = plane.ops
        .call("POST /v1/agents/{name}/suspend", { params: agent, body: {} })
        .catch((error) => error);
      await untilWaitingFor(server, "SyncRep");
      await server.stop();
      expect((await suspending).message).toContain("may still have been stored");
    });
  });
});

import { beforeAll, describe, expect, test } from "vitest";
import { copyInstance, seeded, startRelay } from "../support/cluster.js";
import { atEnd, eventually } from "../support/command.js";
import { entriesOf, startEgressPlane } from "../support/egress.js";
import { addGatedService, waitingFrom } from "../support/gates.js";
import { serve } from "../support/host.js";
import { codeOf, http } from "../support/plane.js";
import { connectTo, freePort, hasPostgres, newDatabase, query, startPostgres } from "../support/postgres.js";

describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
  let server;
  beforeAll(async () => {
    server = await startPostgres();
    atEnd(server.remove);
  });

  const newPlane = async () => startEgressPlane({}, { database: await newDatabase(server.url) });
  const counterOf = async ({ database }) =>
    (await query(database, "select changes from head")).rows[0].changes;

  /** Another instance, which reaches the database through a relay. `call` is a request to its gateway. */
  async function addInstance(plane, delayMs) {
    const relay = await startRelay(plane.database, delayMs);
    const ports = { port: await freePort(), gateway_port: await freePort() };
    const outbound = { caFile: plane.authority.caFile, resolver: async () => ["127.0.0.1"], env: {} };
    await serve(copyInstance(plane, relay.url, ports), { outbound });
    return { relay, call: (path, options) => http(`http://127.0.0.1:${ports.gateway_port}`, path, options) };
  }

  test("N1 no instance allows a call, a session or a request that outlives a freeze", async () => {
    const plane = await newPlane();
    const random = seeded(18);
    const instances = await Promise.all([1, 2, 3].map(() => addInstance(plane, () => random() * 6)));
    for (let round = 0; round < 4; round += 1) {
      const service = await addGatedService(plane);
      const { agent, prefix, turn } = service;
      const [reads, turns] = [[], []];
      let acknowledged = false;
      const untilFrozen = async (send, results = []) => {
        for (let isLast = false; !isLast; ) {
          isLast = acknowledged;
          const reply = await send();
          if (isLast) expect(reply.json.code).toBe("frozen");
          else if (reply.status < 300) results.push(reply.json);
        }
      };
      const token = turn.turn_token;
      const callers = instances.flatMap(({ call }) => [
        ...[1, 2, 3].map(() => untilFrozen(() => call(`${prefix}/`, { token }), reads)),
        untilFrozen(() => call("/sessions", { method: "POST", token: agent.key }), turns),
        untilFrozen(() => call(`${prefix}/notes`, { method: "POST", token, body: { note: random() } })),
      ]);
      await eventually(() => expect(Math.min(reads.length, turns.length * 10)).toBeGreaterThan(30));
      const freeze = await plane.ops.freeze({ scope: "agent", scope_id: agent.id });
      acknowledged = true;
      await Promise.all(callers);

      const entries = (await entriesOf(plane))
        .filter((entry) => entry.type.startsWith("freeze.") || entry.agent === agent.name)
        .map(({ type }) => type);
      const frozenAt = entries.findLastIndex((type) => type.startsWith("freeze."));
      expect(
        entries.slice(frozenAt).filter((type) => type === "call.read" || type === "session.start"),
      ).toEqual([]);
      // A call that was cut after its entry was stored has one too.
      expect(entries.filter((type) => type === "call.read").length).toBeGreaterThanOrEqual(
        service.upstream.calls.length,
      );

      await plane.ops.vote(freeze);
      expect(await waitingFrom(plane.ops, service)).toEqual([]);
      for (const [index, { turn_token }] of turns.slice(-6).entries())
        expect(await codeOf(instances[index % 3].call(`${prefix}/`, { token: turn_token }))).toBe(
          "turn_ended",
        );
      for (const { call } of instances)
        expect(await codeOf(call(`${prefix}/`, { token: agent.key }))).toBe("allowed");
    }
    expect(await plane.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  });

  test("an allow does not wait for a writer, is stored before its call, and then joins the chain by itself", async () => {
    const plane = await newPlane();
    const service = await plane.addService({ credential: null });
    await service.call();
    const chained = async () =>
      Number(
        (await query(plane.database, "select count(*) from audit where type = 'call.read'")).rows[0].count,
      );
    await eventually(async () => expect(await chained()).toBe(1));

    const writer = await connectTo(plane.database);
    await writer.query(`begin; select pg_advisory_xact_lock(${0x6f75747475726en})`);
    expect((await service.call()).status).toBe(200);
    expect([(await writer.query("select * from unchained")).rows.length, await chained()]).toEqual([1, 1]);
    await writer.end();
    await eventually(async () => expect(await chained()).toBe(2));
  });

  test("a session, a renewal and a request leave the counter alone, and a renewal counts everywhere", async () => {
    const plane = await newPlane();
    await plane.ops.change("setting.set", { key: "turn_ttl", value: "2s" });
    const [service, other] = [await addGatedService(plane), await addInstance(plane)];
    const before = await counterOf(plane);
    const { id, turn_token: token, expires_at } = await plane.startTurn(service.agent);
    const read = () => codeOf(other.call(`${service.prefix}/`, { token }));
    expect(await read()).toBe("allowed");
    expect((await service.post("/notes", {}, { token })).status).toBe(428);
    await eventually(async () => {
      await plane.gateway(`/sessions/${id}/renew`, { method: "POST", token: service.agent.key });
      expect(Date.now()).toBeGreaterThan(Date.parse(expires_at));
    });
    expect([await read(), await counterOf(plane)]).toEqual(["allowed", before]);
  });

  test.each([
    [
      "a freeze by another instance",
      (plane, { agent }) => plane.ops.freeze({ scope: "agent", scope_id: agent.id }),
    ],
    ["freeze --data", (plane) => plane.ops.json(["freeze", "--all", "--data", plane.data])],
  ])(
    "N2 an instance that is cut off in the middle of a statement does not keep out %s",
    async (_name, freeze) => {
      const plane = await newPlane();
      const [service, lost] = [await plane.addService({ credential: null }), await addInstance(plane)];
      const isCut = lost.relay.cutAt('insert into "sessions"');
      const starting = lost.call("/sessions", { method: "POST", token: service.agent.key });
      await isCut;
      expect(await codeOf(service.call())).toBe("allowed");
      expect(await freeze(plane, service)).toMatchObject({ state: "active" });
      expect(await codeOf(service.call())).toBe("frozen");
      lost.relay.close();
      expect(await codeOf(starting)).toBe("unavailable");
    },
  );
});

import { beforeAll, expect, test } from "vitest";
import { eventually } from "../support/command.js";
import { approve, asked, deny } from "../support/gates.js";
import { newPath } from "../support/host.js";
import { codeOf } from "../support/plane.js";
import { freePort, query } from "../support/postgres.js";
import { Instance } from "../support/soak-instance.js";
import {
  checkRecord,
  databaseFor,
  entriesOfType,
  isShort,
  Load,
  report,
  setScene,
  times,
} from "../support/soak-scene.js";

const ROUNDS = isShort ? 1 : 10;

let scene;
let instances;

/** The same person, talking to another instance. */
const at = (person, round) =>
  Object.create(person, {
    plane: { value: { ...instances[round % 3], fingerprint: scene.plane.fingerprint } },
  });

const loadOnAll = (token, among = instances) =>
  new Load(among.flatMap((instance) => times(2, () => () => scene.read({ at: instance, token }))));

async function addInstance() {
  const ports = ["--port", `${await freePort()}`, "--gateway-port", `${await freePort()}`];
  const words = ["plane", "add-instance", "--data", scene.plane.data, "--out", newPath(), ...ports];
  const { data, url, gateway_url } = await scene.ops.json(words);
  return new Instance({ data, url, gatewayUrl: gateway_url }, scene.instance.caFile).start();
}

beforeAll(async () => {
  scene = await setScene(databaseFor("PostgreSQL"));
  instances = await Promise.all([scene.instance.start(), addInstance(), addInstance()]);
});

const say = (route, params) => (person, caller) => person.call(route, { params: params(caller), body: {} });

/** Each no, with the refusal that it brings. */
const NOES = [
  ["frozen", (person) => person.freeze({ scope: "global" })],
  ["frozen", (person) => person.freeze({ scope: "workspace" })],
  ["frozen", (person, { name }) => person.freeze({ scope: "agent", scope_id: name })],
  ["agent_inactive", say("POST /v1/agents/{name}/suspend", ({ name }) => ({ name }))],
  ["turn_ended", say("POST /v1/agent-keys/{id}/revoke", ({ name }) => ({ id: name }))],
  ["credential_revoked", say("POST /v1/credentials/{name}/revoke", ({ name }) => ({ name }))],
  ["egress_denied", say("POST /v1/egress-rules/{rule}/remove", ({ rule }) => ({ rule: rule.id }))],
];

test("a freeze or a revocation on one instance holds at once on all three", async () => {
  let [noes, requests, after] = [0, 0, 0];
  for (const [code, sayNo] of times(ROUNDS, () => NOES).flat()) {
    const caller = await scene.addCaller(`caller-${noes}`);
    const load = loadOnAll((await scene.plane.startTurn(caller)).turn_token);
    try {
      expect(await load.next(2)).toEqual(["allowed"]);
      const said = await sayNo(at(scene.ops, noes), caller);
      expect(await load.next(2)).toEqual([code]);
      if (code === "frozen") await scene.lift(said);
    } finally {
      await load.stop();
    }
    [noes, requests, after] = [noes + 1, requests + load.answers, after + load.lastWatched];
  }
  report("Three instances", { noes, requests, "begun after a no, and refused": after });
});

test("last votes cast at once lift once, and racing writes spend one approval", async () => {
  const [ops, ...others] = scene.lifters;
  const [idle, races] = [await scene.plane.addAgent("idle"), isShort ? 2 : 50];
  const load = loadOnAll();
  const lifted = [];
  try {
    for (let race = 0; race < races; race += 1) {
      const { id } = await at(ops, race).freeze({ scope: "agent", scope_id: idle.name });
      await at(ops, race).vote({ id });
      const { lift } = await ops.call("GET /v1/freezes/{id}", { params: { id } });
      const bodies = await Promise.all(others.map((person) => person.decision(lift, "lift")));
      const votes = others.map((person, index) =>
        at(person, race + index).call("POST /v1/freezes/{id}/approve-lift", {
          params: { id },
          body: bodies[index],
        }),
      );
      expect((await Promise.all(votes.map(codeOf))).sort()).toEqual(["allowed", "already_decided"]);
      lifted.push(id);

      await approve(at(ops, race), await asked(scene.charge(`race-${race}`)));
      const writes = await Promise.all(instances.map((each) => scene.charge(`race-${race}`, { at: each })));
      expect(writes.map(({ status }) => status).sort()).toEqual([200, 428, 428]);
      await deny(ops, writes.find(({ status }) => status === 428).json.approval);
    }
  } finally {
    await load.stop();
  }
  const lifts = (await entriesOfType(scene, "freeze.lift")).map(({ subject }) => subject);
  expect(lifts.filter((id) => lifted.includes(id)).reverse()).toEqual(lifted);
  expect(scene.upstream.calls.filter(({ method }) => method === "POST")).toHaveLength(races);
  const entries = await checkRecord(scene);
  report("Three instances", { "races of two last votes": races, "races for one approval": races, entries });
});

test.skipIf(isShort)("an instance that hangs with the lock stops the others only for a while", async () => {
  const [, , hung] = instances;
  const own = loadOnAll(undefined, [hung]);
  const holders =
    "select 1 from pg_locks where locktype = 'advisory' and granted and database = " +
    "(select oid from pg_database where datname = current_database())";
  await eventually(async () => {
    hung.signal("SIGCONT");
    await own.next();
    hung.signal("SIGSTOP");
    expect((await query(scene.plane.database, holders)).rows).toHaveLength(1);
  });
  const began = performance.now();
  expect(await codeOf(scene.read())).toBe("unavailable");
  const freeze = await eventually(() => scene.ops.freeze());
  const waitedMs = Math.round(performance.now() - began);
  const afterWaking = own.next(2);
  hung.signal("SIGCONT");
  expect(await afterWaking).toEqual(["frozen"]);
  await own.stop();
  await scene.lift(freeze);
  expect(await codeOf(scene.read({ at: hung }))).toBe("allowed");
  await checkRecord(scene);
  report("A hung instance", { "ms until a freeze was stored": waitedMs });
});

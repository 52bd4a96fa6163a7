import { randomInt } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { prepareSeal } from "../../src/lib/client/sealing.ts";
import { SECRET } from "../support/egress.js";
import { approve, asked, deny } from "../support/gates.js";
import {
  checkRecord,
  DATABASES,
  databaseFor,
  entriesOfType,
  HOST,
  isShort,
  listAll,
  report,
  setScene,
  times,
} from "../support/soak-scene.js";

const KILLS = isShort ? 4 : 200;

/** A life is counted in answers, not in time, so a slow machine gets as much done between kills. */
const MOST_ANSWERS_A_LIFE = 40;
const LONGEST_DELAY_MS = 10;

const CUT_OFF = ["unreachable", "ECONNREFUSED", "ECONNRESET", "EPIPE"];

const lifeOnce = (serving) => ({ serving, answers: new EventEmitter(), isKilled: false });

/**
 * People and an agent at work. A step is repeated only while it has no answer, so one that was
 * acknowledged and then lost is never made good by accident.
 */
function workOn(scene, cuts) {
  const { plane, ops, lifters } = scene;
  const seal = (name) =>
    prepareSeal(plane.sealKey, { name, hosts: [HOST], workspaces: [plane.workspace.id] })(SECRET);

  /** `ifDone` is the refusal that a repeat gets if an earlier try went through. */
  async function answered(step, ifDone) {
    for (let isRepeat = false; ; isRepeat = true) {
      const life = cuts.life;
      await life.serving;
      try {
        const answer = await step();
        life.answers.emit("answer");
        return answer;
      } catch (error) {
        if (isRepeat && error.code === ifDone) return undefined;
        if (!CUT_OFF.includes(error.code) || !life.isKilled) throw error;
        cuts.count += 1;
      }
    }
  }

  return {
    async freezes(name) {
      const body = { scope: "agent", scope_id: "bystander", reason: name, dedupe_key: name };
      const freeze = await answered(() => ops.freeze(body));
      await answered(() => lifters[1].vote(freeze));
      const last = await answered(() => lifters[2].vote(freeze), "already_decided");
      expect(last?.state ?? "lifted", "the first vote still counts").toBe("lifted");
      return freeze.id;
    },
    async confirmations(name) {
      const proposal = await answered(() => ops.propose("agent.add", { name }));
      await answered(() => ops.confirm(proposal), "already_decided");
      return name;
    },
    async credentials(name) {
      const body = await seal(name);
      await answered(() => ops.call("POST /v1/credentials", { body }), "already_exists");
      return body.id;
    },
    async approvals(name) {
      const id = await answered(() => asked(scene.charge(name)));
      await answered(() => approve(ops, id), "already_decided");
      const racers = await Promise.all(times(3, () => answered(() => scene.charge(name))));
      const losers = racers.filter(({ status }) => status !== 200);
      for (const again of new Set(await Promise.all(losers.map(asked))))
        await answered(() => deny(ops, again), "already_decided");
      return id;
    },
    async reads() {
      expect((await answered(() => scene.read())).status).toBe(200);
    },
  };
}

async function checkNothingLost(scene, done) {
  const stored = async (route, query, field = "id") =>
    new Set((await listAll(scene.ops, route, query)).map((item) => item[field]));
  const lost = (acknowledged, kept) => acknowledged.filter((each) => !kept.has(each));
  expect(lost(done.freezes, await stored("GET /v1/freezes", { state: "lifted" })), "freezes").toEqual([]);
  expect(await entriesOfType(scene, "freeze.lift")).toHaveLength(done.freezes.length);
  expect(lost(done.confirmations, await stored("GET /v1/agents", {}, "name")), "confirmations").toEqual([]);
  expect(lost(done.credentials, await stored("GET /v1/credentials")), "credentials").toEqual([]);

  const spent = (await entriesOfType(scene, "call.write")).map(({ approval }) => approval.ref);
  const given = done.approvals.map((id) => id.replaceAll("-", "").slice(-16));
  expect(spent.sort(), "each approval is spent once").toEqual(given.sort());
  const charged = scene.upstream.calls.filter(({ method }) => method === "POST").map(({ body }) => `${body}`);
  expect(charged.length, "no write arrives twice").toBe(new Set(charged).size);
}

test.concurrent.for(DATABASES)(`${KILLS} kills under load lose nothing on %s`, async (database) => {
  const scene = await setScene(databaseFor(database));
  const { instance } = scene;
  const cuts = { count: 0, life: lifeOnce(instance.start()) };
  await cuts.life.serving;
  await scene.plane.addAgent("bystander");

  let isOver = false;
  const done = {};
  const workers = Object.entries(workOn(scene, cuts)).map(async ([kind, step]) => {
    done[kind] = [];
    while (!isOver) done[kind].push(await step(`${kind}-${done[kind].length}`));
  });
  const killer = async () => {
    for (let kills = 0; kills < KILLS && !isOver; kills += 1) {
      for (let left = randomInt(MOST_ANSWERS_A_LIFE); left >= 0; left -= 1)
        await once(cuts.life.answers, "answer");
      // The moment just after an answer is when a promise that was made too early would be broken.
      if (kills % 2 === 1) await sleep(Math.random() * LONGEST_DELAY_MS);
      cuts.life.isKilled = true;
      cuts.life = lifeOnce(instance.kill().then(() => instance.start()));
      await cuts.life.serving;
    }
    isOver = true;
  };
  await Promise.all([killer(), ...workers]).finally(() => (isOver = true));

  expect(cuts.count, "kills fell on requests").toBeGreaterThan(0);
  await checkNothingLost(scene, done);
  const counts = Object.fromEntries(Object.entries(done).map(([kind, { length }]) => [kind, length]));
  const entries = await checkRecord(scene);
  report(`Kills on ${database}`, { kills: KILLS, "requests cut": cuts.count, ...counts, entries });
});

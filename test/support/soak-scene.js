import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { sealCredential, startEgressPlane } from "./egress.js";
import { booksSkill } from "./gates.js";
import { codeOf, http } from "./plane.js";
import { newDatabase } from "./postgres.js";
import { Instance } from "./soak-instance.js";

export const isShort = import.meta.env.MODE === "short";

export const DATABASES = ["SQLite", "PostgreSQL"];

export const HOST = "127.0.0.1";

export const databaseFor = (kind) =>
  kind === "SQLite" ? null : newDatabase(process.env.OUTTURN_TEST_SERVER);

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function report(scene, figures) {
  const parts = Object.entries(figures).map(([name, value]) => `${name} ${value.toLocaleString("en")}`);
  console.log(`${scene}: ${parts.join(", ")}`);
}

/**
 * A plane with three lifters, a quorum of two and a gated service, and its `instance`, which is not
 * started yet. Calls go to that instance unless another is given.
 */
export async function setScene(database) {
  const plane = await startEgressPlane({}, { database: await database });
  const { ops } = plane;
  const lifters = [
    ops,
    await plane.addPerson("oncall", ["lifter"]),
    await plane.addPerson("deputy", ["lifter"]),
  ];
  const { agent, upstream, prefix, request } = await plane.addService({ host: HOST });
  await ops.change("skill.publish", { files: booksSkill("books", HOST), turn_writes_on: true });
  await plane.stop();
  const instance = new Instance(plane, plane.authority.caFile);

  const call = (path, { at = instance, token = agent.key, ...options } = {}) =>
    http(at.gatewayUrl, prefix + path, { token, ...options });
  return {
    plane,
    ops,
    lifters,
    agent,
    upstream,
    prefix,
    instance,
    call,
    /** Each read has a path of its own, by which it is found in the record. */
    read: (options) => call(`/read/${randomUUID()}`, options),
    charge: (customer, { note, ...options } = {}) =>
      call("/charges", { method: "POST", body: { customer, amount: 5, note }, ...options }),

    /** One more agent, with a credential and a rule of its own for the same service. */
    async addCaller(name) {
      const added = await plane.addAgent(name);
      await sealCredential(plane, { name, hosts: [HOST], prefix: "Bearer " });
      const rule = await ops.change("egress.add", { ...request, agent: name, credentials: [name] });
      return { ...added, rule };
    },

    async lift(freeze) {
      await lifters[0].vote(freeze);
      expect(await lifters[1].vote(freeze)).toMatchObject({ state: "lifted" });
    },
  };
}

export async function listAll(person, route, query) {
  const items = [];
  for (let cursor; cursor !== null; ) {
    const page = await person.call(route, { query: { limit: 1000, cursor, ...query } });
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

export const entriesOfType = ({ ops }, type) => listAll(ops, "GET /v1/audit", { type });

/** Every read that reached the upstream is on record, and the chain verifies. Gives its length. */
export async function checkRecord(scene) {
  const recorded = new Set((await entriesOfType(scene, "call.read")).map(({ path }) => path));
  const arrived = scene.upstream.calls.filter(({ method }) => method === "GET").map(({ path }) => path);
  expect(arrived.length).toBeGreaterThan(0);
  expect(
    arrived.filter((path) => !recorded.has(path)),
    "allowed, and not on record",
  ).toEqual([]);
  const verified = await scene.ops.json(["audit", "verify"]);
  expect(verified).toMatchObject({ ok: true });
  return verified.entries;
}

/** Callers that each repeat one request without pause. */
export class Load {
  answers = 0;
  slowestMs = 0;
  #watchers = new Set();
  #running = true;
  #callers;

  constructor(requests) {
    this.#callers = requests.map(async (request, caller) => {
      while (this.#running) {
        const [watchers, began] = [[...this.#watchers], performance.now()];
        const code = await codeOf(request());
        this.answers += 1;
        this.slowestMs = Math.max(this.slowestMs, Math.round(performance.now() - began));
        for (const watcher of watchers) watcher(caller, code);
      }
    });
  }

  /** What requests begun from now on are answered, until each caller has made `each` of them. */
  async next(each = 1) {
    const [codes, counts] = [new Set(), this.#callers.map(() => 0)];
    let watcher;
    const enough = new Promise((resolve) => {
      watcher = (caller, code) => {
        codes.add(code);
        counts[caller] += 1;
        if (Math.min(...counts) >= each) resolve();
      };
    });
    this.#watchers.add(watcher);
    await Promise.race([enough, ...this.#callers]);
    this.#watchers.delete(watcher);
    this.lastWatched = counts.reduce((sum, count) => sum + count);
    return [...codes].sort();
  }

  async stop() {
    this.#running = false;
    await Promise.all(this.#callers);
  }
}

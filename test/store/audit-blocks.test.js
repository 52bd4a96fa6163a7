import { sql } from "kysely";
import { beforeAll, expect, test } from "vitest";
import { lastSummarizedEntry } from "../../src/lib/store/audit-blocks.ts";
import { stretches } from "../../src/lib/store/migrations/022-stretches.ts";
import { eventually } from "../support/command.js";
import { backUp, newPath, serve } from "../support/host.js";
import { startPlane } from "../support/plane.js";
import { onPostgres } from "../support/postgres.js";
import { later } from "../support/refusals.js";

const HOUR = 3_600_000;
const AGENTS = ["mail", "books", "idle"];
const TYPES = ["call.read", "tool.write", "tool.read", "call.write", "freeze.drill"];

/** Hours ago, as clocks that step and differ give them. Each is of 700 entries, about a third of a stretch. */
const AGES = [50, 49, 48, 47, 46, 45, 44, 43, 2, 42, 41, 40, 30, 29, 28, 27, 60, 26, 9, 8, 7, 48, 6];

let plane;
let all;

const stored = (table) => plane.store.reader().db.selectFrom(table).selectAll();

beforeAll(async () => {
  plane = await startPlane();
  for (const name of AGENTS) await plane.addAgent(name);
  for (const hours of AGES) {
    await later(-hours * HOUR, () =>
      plane.store.write(async (tx) => {
        for (let index = 0; index < 700; index++) {
          const visible_to = index % 29 === 0 ? plane.workspace.id : "others";
          tx.record(TYPES[index % 5], { visible_to, agent: AGENTS[index % 2] });
        }
      }),
    );
  }
  await eventually(async () => expect(await lastSummarizedEntry(plane.store.reader())).toBe(7 * 2048));
  all = await stored("audit").where("visible_to", "=", plane.workspace.id).orderBy("seq", "desc").execute();
});

const ago = (hours) => Date.now() - hours * HOUR;

async function everyPage(query) {
  const seen = [];
  for (let cursor; cursor !== null; ) {
    const page = await plane.ops.call("GET /v1/audit", { query: { ...query, limit: 60, cursor } });
    seen.push(...page.items.filter(({ visible_to }) => visible_to === plane.workspace.id));
    cursor = page.next;
  }
  return seen.map(({ seq }) => seq);
}

test.each([
  [2.5, 0.5],
  [8.5, undefined],
  [undefined, 55],
  [undefined, 46.5],
  [48.5, 47.5],
  [41.5, 28.5],
  [59, 58],
])("the pages from %s to %s hours ago hold that period's entries and no other", async (from, to) => {
  const [since, until] = [from && ago(from), to && ago(to)];
  const period = { since: since && new Date(since).toJSON(), until: until && new Date(until).toJSON() };
  const expected = all.filter(({ at }) => at >= (since ?? 0) && at <= (until ?? at));
  expect(await everyPage(period)).toEqual(expected.map(({ seq }) => seq));
  expect(await everyPage({ ...period, agent: "mail" })).toEqual(
    expected.filter(({ agent }) => agent === "mail").map(({ seq }) => seq),
  );
});

async function expectUsageOf(entries, minutes) {
  const count = (agent, kind) =>
    entries.filter((row) => row.agent === agent && row.type.endsWith(kind) && row.at >= ago(minutes / 60))
      .length;
  const of = (agent) => ({ agent, reads: count(agent, ".read"), writes: count(agent, ".write") });
  const usage = async (agent) =>
    (await plane.ops.call("GET /v1/usage", { query: { since: `${minutes}m`, agent } })).agents;
  expect((await usage()).sort((a, b) => a.agent.localeCompare(b.agent))).toMatchObject([
    of("books"),
    of("mail"),
  ]);
  expect(await usage("mail")).toMatchObject([of("mail")]);
}

test.each([2.5, 8.5, 41.5, 47.5, 100])("usage counts the calls of the last %s hours", (hours) =>
  expectUsageOf(all, 60 * hours),
);

test("an upgrade sums up an old record as the plane does a new one", async () => {
  const sums = () =>
    Promise.all([
      stored("stretches").orderBy("number").execute(),
      stored("stretch_calls").orderBy("stretch").orderBy("visible_to").orderBy("agent").execute(),
    ]);
  const before = await sums();
  await plane.store.write(async ({ db }) => {
    for (const table of ["stretches", "stretch_calls"]) await db.deleteFrom(table).execute();
    for (const statement of stretches.statements({}).filter((text) => text.startsWith("insert")))
      await sql.raw(statement).execute(db);
  });
  expect(await sums()).toEqual(before);
});

test.skipIf(onPostgres)("a restored plane has every sum, the first one too", async () => {
  const data = newPath();
  await plane.ops.json([...(await backUp(plane)).restoreTo(data), "--port", "0", "--gateway-port", "0"]);
  const restored = (await serve(data)).plane.store.reader().db;
  for (const table of ["stretches", "stretch_calls"])
    expect(await restored.selectFrom(table).selectAll().execute()).toEqual(await stored(table).execute());
});

test("usage leaves out the calls that were archived, and keeps the rest of their stretch", async () => {
  // The first entries are of today, so the run that is archived ends at one that is later still.
  const record = (tx) => tx.record("call.read", { visible_to: plane.workspace.id, agent: "mail" });
  await later(2 * HOUR, () => plane.store.write(async (tx) => record(tx)));
  await plane.store.write(async (tx) => {
    for (let index = 0; index < 2048; index++) record(tx);
    tx.record("call.read", { visible_to: plane.workspace.id, agent: "books" });
  });
  await eventually(async () => expect(await lastSummarizedEntry(plane.store.reader())).toBe(8 * 2048));
  const before = new Date(ago(-1)).toJSON();
  await plane.ops.json(["audit", "archive", "--data", plane.data, "--before", before, "--out", newPath()]);
  const { agents } = await plane.ops.call("GET /v1/usage");
  expect(agents).toMatchObject([{ calls: 2049 }, { calls: 1 }]);
});

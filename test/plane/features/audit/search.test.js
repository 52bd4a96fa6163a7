import { CompiledQuery } from "kysely";
import { beforeAll, expect, test } from "vitest";
import { queriesFor } from "../../../../src/lib/plane/features/audit/search.ts";
import { INDEX_BATCH_SIZE, lastIndexedEntry } from "../../../../src/lib/store/entry-names.ts";
import { eventually } from "../../../support/command.js";
import { startPlane } from "../../../support/plane.js";
import { later } from "../../../support/refusals.js";

const HOUR = 3_600_000;
const TYPES = ["call.read", "call.write", "tool.write", "call", "callous.read", "freeze.drill"];
const session = (index) => `0190a000-0000-7000-8000-00000000ab0${index % 4}`;

let plane;
let all;

const list = async (query) =>
  (await plane.ops.call("GET /v1/audit", { query: { limit: 1000, ...query } })).items;

beforeAll(async () => {
  plane = await startPlane();
  // Out of order, as when a clock is put back.
  for (const hours of [-5, -1, -3, -2]) {
    // Entries for another reader, so that half of those sought are indexed by name and half are not yet.
    if (hours === -3) {
      await plane.store.write(async (tx) => {
        for (let index = 0; index < INDEX_BATCH_SIZE; index++)
          tx.record("call.read", { visible_to: "others", agent: "a1" });
      });
      await eventually(async () =>
        expect(await lastIndexedEntry(plane.store.reader())).toBeGreaterThan(INDEX_BATCH_SIZE),
      );
    }
    await later(hours * HOUR, () =>
      plane.store.write(async (tx) => {
        for (let index = 0; index < 60; index++) {
          const who = { agent: `a${index % 5}`, person: `p${index % 7}`, session: session(index) };
          tx.record(TYPES[index % 6], { visible_to: plane.workspace.id, ...who });
        }
      }),
    );
  }
  all = await list();
});

const ago = (hours) => new Date(Date.now() - hours * HOUR).toISOString();

const FILTERS = [
  [{ agent: "a1" }, (entry) => entry.agent === "a1", "audit_agent"],
  [{ person: "p2" }, (entry) => entry.person === "p2", "audit_person"],
  [{ session: session(1) }, (entry) => entry.session === session(1), "audit_session"],
  [{ session: "0000AB02" }, (entry) => entry.session === session(2), "audit_session"],
  [{ type: "call" }, ({ type }) => /^call(\.|$)/.test(type), "audit_type"],
  [{ writes: true }, ({ type }) => type.endsWith(".write"), "audit_type"],
  [{ since: ago(2.5) }, ({ at }) => at >= ago(2.5), "audit_visible_to"],
  [{ until: ago(2.5) }, ({ at }) => at <= ago(2.5), "audit_visible_to"],
  [{ since: ago(4), until: ago(1.5) }, ({ at }) => at >= ago(4) && at <= ago(1.5), "audit_visible_to"],
  [{ agent: "a1", since: ago(1.5) }, ({ agent, at }) => agent === "a1" && at >= ago(1.5), "audit_agent"],
];

test.each(FILTERS)(
  "audit list %j gives exactly the entries that match, by index",
  async (filter, keeps, index) => {
    const expected = all.filter(keeps);
    expect(expected.length).toBeGreaterThan(5);
    expect(await list(filter)).toEqual(expected);
    if (plane.database) return;
    const reader = plane.store.reader();
    const person = { id: "x", access: { holds: () => true } };
    const caller = { use: "login", person, workspace: plane.workspace };
    const queries = await queriesFor(reader, caller, filter, {
      first: 1,
      last: 1e6,
      order: "desc",
      limit: 50,
    });
    const { sql, parameters } = queries.at(-1).compile();
    const { rows } = await reader.db.executeQuery(CompiledQuery.raw(`explain query plan ${sql}`, parameters));
    expect(JSON.stringify(rows)).toContain(`INDEX ${index}`);
    if (queries.length > 1) expect(JSON.stringify(rows)).not.toContain("TEMP B-TREE");
  },
);

test("pages of one agent's entries run on from the newest into those that are indexed", async () => {
  const seen = [];
  for (let cursor; cursor !== null; ) {
    const page = await plane.ops.call("GET /v1/audit", { query: { agent: "a1", limit: 7, cursor } });
    seen.push(...page.items);
    cursor = page.next;
  }
  expect(seen).toEqual(all.filter(({ agent }) => agent === "a1"));
  const through = await lastIndexedEntry(plane.store.reader());
  expect(seen.filter(({ seq }) => seq <= through)).toHaveLength(seen.length / 2);
});

test("audit tail gives the last entries, then each new one once, across a restart", async () => {
  const { child, finished } = plane.ops.start(["audit", "tail", "--agent", "a1", "-n", "2", "--json"]);
  let seen = "";
  child.stdout.on("data", (text) => (seen += text));
  const lines = () =>
    seen
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const record = (agent, summary) =>
    plane.store.write(async (tx) =>
      tx.record("freeze.drill", { visible_to: plane.workspace.id, agent, summary }),
    );
  await eventually(() => expect(lines()).toHaveLength(2));
  await record("a2", "another's");
  await record("a1", "before");
  await plane.stop();
  await plane.start();
  await record("a1", "after");
  await eventually(() => expect(lines().at(-1).summary).toBe("after"));
  expect(lines()).toEqual((await list({ agent: "a1", limit: 4 })).reverse());
  child.kill();
  await finished;
});

test("audit tail --since draws each entry of the period on one inert line, and ends with its login", async () => {
  const auditor = await plane.addPerson("auditor", ["viewer"]);
  const entry = { visible_to: plane.workspace.id, agent: "loud", summary: "one\x1b[2J\ntwo" };
  await plane.store.write(async (tx) => tx.record("freeze.drill", entry));
  const { child, finished } = auditor.start(["audit", "tail", "--agent", "loud", "--since", "10m"]);
  await new Promise((resolve) => child.stdout.once("data", resolve));
  await plane.ops.json(["people", "logout", "auditor"]);
  const { status, stdout } = await finished;
  expect(status).toBe(4);
  expect(stdout).toMatch(/^\d+ .* freeze\.drill +loud +one\\x1b\[2J\\ntwo\n$/);
});

test("a day that its month does not have is refused, and not read as one in the next", async () => {
  const until = (when) => plane.ops.run(["audit", "list", "--until", when, "--json"]);
  for (const when of ["2027-02-29", "2027-04-31T09:00Z"])
    expect((await until(when)).json.error?.code).toBe("invalid_input");
  for (const when of ["2028-02-29", "2027-01-31T23:00-08:00"]) expect((await until(when)).status).toBe(0);
});

import { sql } from "kysely";
import { beforeAll, expect, test } from "vitest";
import { startEgressPlane } from "../support/egress.js";

let [plane, store] = [];

beforeAll(async () => {
  plane = await startEgressPlane();
  store = plane.store;
  await plane.addService();
});

let keys = 0;

/** How many times a cached read of `table` is loaded, when it is asked for before and after `write`. */
async function loadsAround(table, write) {
  let loads = 0;
  const key = `test ${++keys}`;
  const read = (tx) =>
    tx.cached(key, () => {
      loads += 1;
      return tx.db.selectFrom(table).selectAll().execute();
    });
  for (const work of [read, write, read]) await store.write(work);
  return loads;
}

test.for([
  ["an update", ({ db }) => db.updateTable("agents").set({ scopes: "[]" }).execute()],
  ["a deletion", ({ db }) => db.deleteFrom("settings").where("key", "=", "none").execute()],
  ["a revocation", ({ db }) => db.insertInto("spent").values({ id: "jti", keep_until: 1 }).execute()],
  ["a change to a session", ({ db }) => db.updateTable("sessions").set({ ended_at: null }).execute()],
  [
    "a display column with another",
    ({ db }) => db.updateTable("credentials").set({ last_used_at: 1, revoked_at: null }).execute(),
  ],
  ["raw SQL", ({ db }) => sql`delete from outbox`.execute(db)],
])("%s empties the cache", async ([, write]) => expect(await loadsAround("agents", write)).toBe(2));

test.for([
  ["a write to a table that is never cached", ({ db }) => db.deleteFrom("outbox").execute()],
  ["a display column", ({ db }) => db.updateTable("credentials").set({ last_used_at: 1 }).execute()],
  ["a single-use value", (tx) => tx.useOnce("assertion", 1)],
  [
    "a new session",
    async ({ db }) => {
      const session = await db.selectFrom("sessions").selectAll().executeTakeFirst();
      await db
        .insertInto("sessions")
        .values({ ...session, id: crypto.randomUUID() })
        .execute();
    },
  ],
])("%s leaves the cache alone", async ([, write]) => expect(await loadsAround("agents", write)).toBe(1));

test("a value that was read from a table that is never cached is not kept, nor is one made from it", async () => {
  expect(await loadsAround("allowances", async () => {})).toBe(2);
  let loads = 0;
  const read = (tx) =>
    tx.cached("outer", () => {
      loads += 1;
      return tx.cached("inner", () => tx.db.selectFrom("allowances").selectAll().execute());
    });
  for (const _ of [1, 2]) await store.write(read);
  expect(loads).toBe(2);
});

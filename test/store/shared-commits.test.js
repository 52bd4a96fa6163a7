import * as fc from "fast-check";
import { expect, test } from "vitest";
import { startPlane } from "../support/plane.js";

const step = fc.record({ how: fc.constantFrom("add", "insert"), id: fc.constantFrom(..."abcdef") });
const job = fc.record({ steps: fc.array(step, { maxLength: 4 }), fails: fc.boolean() });

async function put(tx, how, row) {
  if (how === "add") return tx.insertRow("spent", row);
  const insert = tx.db.insertInto("spent").values(row);
  const { numInsertedOrUpdatedRows } = await insert
    .onConflict((clash) => clash.doNothing())
    .executeTakeFirst();
  return numInsertedOrUpdatedRows > 0;
}

test("work that shares a commit is kept or undone as if it ran alone", async () => {
  const { store } = await startPlane();
  const property = fc.asyncProperty(fc.array(job, { maxLength: 6 }), async (jobs) => {
    await store.write((tx) => tx.db.deleteFrom("spent").execute());
    let kept = new Map();
    const expected = jobs.map(({ steps, fails }, index) => {
      const after = new Map(kept);
      const wereNew = steps.map(({ id }) => !after.has(id) && Boolean(after.set(id, index)));
      if (!fails) kept = after;
      return fails ? "failed" : wereNew;
    });
    const outcomes = jobs.map(({ steps, fails }, index) =>
      store
        .write(async (tx) => {
          const wereNew = [];
          for (const { how, id } of steps) wereNew.push(await put(tx, how, { id, keep_until: index }));
          if (fails) throw new Error("failed");
          return wereNew;
        })
        .catch(({ message }) => message),
    );
    expect(await Promise.all(outcomes)).toEqual(expected);
    const rows = await store.reader().db.selectFrom("spent").selectAll().execute();
    expect(new Map(rows.map(({ id, keep_until }) => [id, keep_until]))).toEqual(kept);
  });
  await fc.assert(property, { seed: 32, numRuns: 100 });
});

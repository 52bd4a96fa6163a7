import { v7 as uuid } from "uuid";
import { beforeAll, expect, test } from "vitest";
import { DAY } from "../../../../src/lib/base/time.ts";
import { prepareDelegation } from "../../../support/delegation.js";
import { codeOf, startPlane } from "../../../support/plane.js";

let plane;
let rows;

/** Grants of every state, many of which expire in the same instant. */
beforeAll(async () => {
  plane = await startPlane();
  await (await prepareDelegation(plane)).scene();
  const first = await plane.store.reader().db.selectFrom("grants").selectAll().executeTakeFirst();
  const now = Date.now();
  const more = Array.from({ length: 40 }, (_, index) => ({
    ...first,
    id: uuid(),
    expires_at: now + [-DAY, 30 * DAY, -2 * DAY, DAY][index % 4],
    revoked_at: index % 5 === 0 ? now : null,
    last_used_at: index % 3 === 0 ? null : now,
  }));
  await plane.store.write((tx) => tx.db.insertInto("grants").values(more).execute());
  rows = [first, ...more].sort((a, b) => a.expires_at - b.expires_at || (a.id < b.id ? -1 : 1));
});

async function paged(route, query) {
  const ids = [];
  let cursor;
  do {
    const { items, next } = await plane.ops.call(route, { query: { ...query, limit: 3, cursor } });
    ids.push(...items.map(({ id }) => id));
    cursor = next;
  } while (cursor);
  return ids;
}

const idsOf = (isWanted) => rows.filter(isWanted).map(({ id }) => id);
const isActive = (row) => row.revoked_at === null && row.expires_at > Date.now();

test("pages by expiry miss and repeat no grant", async () => {
  const expired = idsOf((row) => row.revoked_at === null && !isActive(row));
  expect(await paged("GET /v1/grants", { state: "active" })).toEqual(idsOf(isActive).reverse());
  expect(await paged("GET /v1/grants", { state: "expired" })).toEqual(expired.reverse());
  expect(await paged("GET /v1/grants", { state: "revoked" })).toHaveLength(8);
  expect(await paged("GET /v1/grants/review")).toEqual(
    idsOf((row) => isActive(row) && (row.last_used_at === null || row.expires_at < Date.now() + 7 * DAY)),
  );
});

test("a cursor from another list is refused", async () => {
  expect(await codeOf(plane.ops.call("GET /v1/grants", { query: { cursor: rows[0].id } }))).toBe(
    "invalid_input",
  );
});

import { statSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { hashOf } from "../../src/lib/base/canonical.ts";
import { MAX_WRITE_ATTEMPTS } from "../../src/lib/scheduling/thresholds.ts";
import { eventually } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, asked, showRequest } from "../support/gates.js";
import { codeOf } from "../support/plane.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

const step = (tx) => tx.db.selectFrom("head").selectAll().execute();

const freeze = ({ name }) => plane.ops.call("POST /v1/freezes", { body: { scope: "agent", scope_id: name } });

test("long work is undone for a freeze, which commits first, and is then done once", async () => {
  const agent = await plane.addAgent("overtaker");
  let [tries, frozen] = [0, undefined];
  const scopesSeen = await plane.store.write(async (tx) => {
    tries += 1;
    const { scopes } = await tx.db
      .selectFrom("agents")
      .select("scopes")
      .where("name", "=", agent.name)
      .executeTakeFirst();
    await tx.db.updateTable("agents").set({ scopes: '["a:b"]' }).where("name", "=", agent.name).execute();
    tx.record("test.long", { visible_to: "everyone" });
    frozen ??= freeze(agent);
    // Each would wait for ever if the freeze waited for this work.
    while (tries === 1) await step(tx);
    await frozen;
    return scopes;
  });
  expect([tries, scopesSeen]).toEqual([2, "[]"]);
  const rows = await plane.store.reader().db.selectFrom("audit").select("type").orderBy("seq").execute();
  expect(rows.map(({ type }) => type).filter((type) => /^(freeze|test)/.test(type))).toEqual([
    "freeze.set",
    "test.long",
  ]);
});

test("long work that catches its interruption is undone and run again all the same", async () => {
  let tries = 0;
  await plane.store.write(async (tx) => {
    tx.record("test.caught", { visible_to: "everyone", tries: ++tries });
    if (tries > 1) return;
    plane.store.writeUrgent(async () => {});
    while (await step(tx).catch(() => false));
  });
  const rows = plane.store.reader().db.selectFrom("audit").select("body").where("type", "=", "test.caught");
  expect((await rows.execute()).map(({ body }) => JSON.parse(body).tries)).toEqual([2]);
});

test("work that freezes never let finish is refused, and leaves nothing", async () => {
  let tries = 0;
  const work = plane.store.write(async (tx) => {
    tries += 1;
    tx.record("test.endless", { visible_to: "everyone" });
    plane.store.writeUrgent(async () => {});
    for (;;) await step(tx);
  });
  expect([await codeOf(work), tries]).toEqual(["unavailable", MAX_WRITE_ATTEMPTS]);
  const { db } = plane.store.reader();
  expect(await db.selectFrom("audit").selectAll().where("type", "=", "test.endless").execute()).toEqual([]);
});

test("freezes that are refused again and again keep no long work from finishing", async () => {
  const [books, viewer] = [await addGatedService(plane), await plane.addPerson("onlooker", ["viewer"])];
  const codes = [];
  let floods = true;
  const flood = Array.from({ length: 8 }, async () => {
    while (floods) codes.push(await codeOf(viewer.freeze()));
  });
  await eventually(() => expect(codes.length).toBeGreaterThan(30));
  const long = await codeOf(books.tool("refund", { order_id: "1", text: "x".repeat(1_000_000) }));
  floods = false;
  await Promise.all(flood);
  expect([long, ...new Set(codes)]).toEqual(["approval_required", "forbidden"]);
});

test("a token whose freezes were refused can still freeze, and then goes first again", async () => {
  const [first, second] = [await plane.addAgent("mistyped"), await plane.addAgent("urgent")];
  for (let count = 0; count < 25; count++) expect(await codeOf(freeze({ name: "nobody" }))).toBe("not_found");
  expect((await freeze(first)).state).toBe("active");
  let frozen;
  await plane.store.write(async (tx) => {
    if (frozen) return;
    frozen = freeze(second);
    for (;;) await step(tx);
  });
  expect((await frozen).state).toBe("active");
});

test("a body that is read in another thread and stored in pieces is judged like any other", async () => {
  const books = await addGatedService(plane);
  // Of two runs of pairs an odd distance apart, one has a pair across the end of a piece.
  const text = `${"😀".repeat(200_000)}"\\x${"😀".repeat(200_000)}${" ".repeat(2_500_000)}`;
  const ways = [
    (body) => books.post("/orders/7/refunds", body, { headers: { "content-type": "application/json" } }),
    (body) => books.tool("refund", body),
  ];
  for (const send of ways) {
    const body = JSON.stringify({ amount: 5, order_id: "7", text });
    const id = await asked(send(body));
    const { effect, hash } = await showRequest(plane.ops, id);
    expect(effect.change.body.text === body).toBe(true);
    expect(hashOf(effect)).toBe(hash);
    expect(effect.change.bound).toContainEqual({ name: "amount", value: "5" });

    expect(await codeOf(send(body.replace("{", '{"Amount":6,')))).toBe("ambiguous_request");
    await approve(plane.ops, id);
    const other = await asked(send(body.replace("\\x", "\\y")));
    expect(other).not.toBe(id);
    expect([await codeOf(send(body)), await codeOf(send(body))]).toEqual(["allowed", "approval_required"]);
  }
  // The wider yes stores the same subject again.
  const id = await asked(books.tool("refund", { order_id: "8", text }));
  expect((await approve(plane.ops, id, 2)).effect.change.body.text).toBe(
    JSON.stringify({ order_id: "8", text }),
  );
  expect(await codeOf(books.tool("refund", { order_id: "8" }))).toBe("allowed");
});

test.skipIf(process.env.OUTTURN_TEST_DATABASE === "postgres")(
  "the checkpoint that a large commit puts off is made with no further write",
  async () => {
    const size = () => statSync(join(plane.data, "outturn.db")).size;
    const [before, text] = [size(), "x".repeat(12 * 2 ** 20)];
    await plane.store.write(async (tx) => tx.record("test.large", { visible_to: "everyone", text }));
    await eventually(() => expect(size()).toBeGreaterThan(before + text.length / 2));
  },
);

import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { entries, fileWith, fillRecord, newPath } from "../support/host.js";
import { startPlane } from "../support/plane.js";

const archive = (plane, out, before = "2999-01-01") =>
  plane.ops.run(["audit", "archive", "--data", plane.data, "--before", before, "--out", out, "--json"]);

test("archives hold the bodies, and the live chain still verifies against old checkpoints", async () => {
  const plane = await startPlane();
  const { ops } = plane;
  await fillRecord(plane, 620);
  await ops.json(["status"]);
  const oncall = await plane.addPerson("oncall", ["viewer"]);
  await fillRecord(plane, 620);
  const [first, second] = [newPath(), newPath()];
  expect((await archive(plane, first, "1h")).json).toMatchObject({ archived: 0, out: null });
  expect(existsSync(first)).toBe(false);

  expect((await archive(plane, first)).json).toMatchObject({ archived: 1240, first: 1 });
  expect(await entries(plane, { type: "call.read" })).toHaveLength(1);
  expect((await archive(plane, first)).json.error.code).toBe("already_exists");
  await fillRecord(plane, 30);
  expect((await archive(plane, second)).json).toMatchObject({ archived: 30 });

  const live = await ops.json(["audit", "verify"]);
  expect(live).toMatchObject({ ok: true, hidden: 1270, anchored: 622 });
  expect(await oncall.json(["audit", "verify"])).toMatchObject({ ok: true, hash: live.hash });
  const bodies = (file) => readFileSync(file, "utf8").match(/"path":"\/page\//g).length;
  expect([bodies(first), bodies(second)]).toEqual([1239, 30]);
  for (const file of [first, second])
    expect(await ops.json(["audit", "verify", "--file", file])).toMatchObject({ ok: true });

  const edited = fileWith(readFileSync(first, "utf8").replace("/page/7", "/page/8"));
  expect((await ops.run(["audit", "verify", "--file", edited, "--json"])).json.first_bad_entry).toBe(10);
  await plane.store.write((tx) => tx.db.deleteFrom("archived_links").where("first_seq", "=", 501).execute());
  expect((await ops.run(["audit", "verify", "--json"])).json.first_bad_entry).toBe(501);
});

test("nothing leaves the plane if the file cannot be written or the chain is broken", async () => {
  const plane = await startPlane();
  await fillRecord(plane, 20);
  expect((await archive(plane, `${newPath()}/missing/file`)).json.error.message).toMatch(/Cannot write/);
  await plane.store.write((tx) =>
    tx.db.updateTable("audit").set({ agent: "other" }).where("seq", "=", 9).execute(),
  );
  const out = newPath();
  expect((await archive(plane, out)).json).toMatchObject({ first_bad_entry: 9 });
  expect(existsSync(out)).toBe(false);
  expect(await entries(plane, { type: "call.read" })).toHaveLength(20);
});

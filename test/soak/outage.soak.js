import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { atEnd, eventually } from "../support/command.js";
import { codeOf } from "../support/plane.js";
import { newDatabase, startPostgres } from "../support/postgres.js";
import { checkRecord, isShort, Load, report, setScene, times } from "../support/soak-scene.js";

/** The longest that a caller may wait for its refusal, with room for a busy machine. */
const PATIENCE_MS = 20_000;

/** `leave` takes the database away, and gives what brings it back. Every other time, someone freezes. */
async function rideOut(title, scene, outages, leave) {
  await scene.instance.start();
  const load = new Load(times(4, () => scene.read));
  try {
    for (let outage = 0; outage < outages; outage += 1) {
      await eventually(async () => expect(await load.next(3)).toEqual(["allowed"]));
      const comeBack = await leave();
      const [answers, held] = await Promise.all([
        load.next(),
        outage % 2 === 0 && scene.ops.freeze().catch((error) => error),
      ]);
      expect(answers).toEqual(["unavailable"]);
      expect((await scene.plane.api("/healthz")).status).toBe(200);
      if (!held) {
        await comeBack();
        continue;
      }
      expect(held).toMatchObject({ code: "unavailable", details: { held: true } });
      const [meanwhile] = await Promise.all([load.next(), comeBack()]);
      expect(meanwhile).not.toContain("allowed");
      await eventually(async () => expect(await codeOf(scene.read())).toBe("frozen"));
      const { items } = await scene.ops.call("GET /v1/freezes", { query: { state: "active" } });
      await scene.lift(items[0]);
    }
    await eventually(async () => expect(await load.next(3)).toEqual(["allowed"]));
  } finally {
    await load.stop();
  }
  expect(load.slowestMs).toBeLessThan(PATIENCE_MS);
  const entries = await checkRecord(scene);
  report(title, { outages, requests: load.answers, "slowest answer in ms": load.slowestMs, entries });
}

test("PostgreSQL crashes under load, and comes back", async () => {
  const server = await startPostgres();
  atEnd(server.remove);
  const scene = await setScene(newDatabase(server.url));
  await rideOut("PostgreSQL away", scene, isShort ? 1 : 20, () => server.stop().then(() => server.start));
});

test.skipIf(isShort)("another program keeps SQLite locked, and lets go", async () => {
  const scene = await setScene(null);
  await rideOut("SQLite locked", scene, 4, async () => {
    const other = new Database(join(scene.plane.data, "outturn.db"), { timeout: 0 });
    await eventually(() => other.exec("begin immediate"));
    return () => other.close();
  });
});

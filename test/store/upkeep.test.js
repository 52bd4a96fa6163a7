import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DAY } from "../../src/lib/base/time.ts";
import { SQLITE_FILE } from "../../src/lib/files/plane-config.ts";
import { removeOldSessions } from "../../src/lib/plane/features/upkeep/old-sessions.ts";
import { noteTime } from "../../src/lib/plane/features/upkeep/rewind.ts";
import { MIB } from "../../src/lib/store/disk-reserve.ts";
import { eventually } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, asked, showRequest } from "../support/gates.js";
import { entries, fillRecord } from "../support/host.js";
import { codeOf, startPlane } from "../support/plane.js";
import { expectAllowed, later } from "../support/refusals.js";

test("sessions go 30 days after their end, in steps, unless an approval names them", async () => {
  const plane = await startEgressPlane();
  const { ops, store } = plane;
  const [asking, reading] = [await addGatedService(plane), await plane.addService()];
  const request = await asked(asking.post("/charges", { customer: "cus_1", amount: 5 }));
  const byKey = () => reading.call("/", { token: reading.agent.key });
  await expectAllowed(byKey());
  await store.write(async (tx) => {
    const row = await tx.db.selectFrom("sessions").selectAll().executeTakeFirstOrThrow();
    const copies = Array.from({ length: 600 }, (_, index) => ({ ...row, id: `0-${index}` }));
    await tx.db.insertInto("sessions").values(copies).execute();
  });
  const steps = async () => (await Array.fromAsync(removeOldSessions(store))).length;
  expect(await later(29 * DAY, steps)).toBe(0);

  await later(31 * DAY, async () => {
    await ops.logIn(plane);
    const live = await plane.startTurn(reading.agent);
    expect(await steps()).toBe(3);
    expect(await steps()).toBe(0);
    const { items } = await ops.call("GET /v1/sessions");
    expect(items.map(({ id }) => id)).toEqual([live.id, asking.turn.id]);
    expect(await showRequest(ops, request)).toMatchObject({ state: "expired" });
    expect(await entries(plane, { session: reading.turn.id })).toMatchObject([{ type: "session.start" }]);
    expect(await codeOf(reading.call())).toBe("invalid_token");
    await expectAllowed(byKey());
  });
});

test("SQLite's journal shrinks after a large commit", async () => {
  const plane = await startPlane({ database: null });
  const size = () => statSync(join(plane.data, `${SQLITE_FILE}-wal`)).size;
  await fillRecord(plane, 12, { note: "n".repeat(MIB) });
  expect(size()).toBeGreaterThan(12 * MIB);
  await eventually(async () => {
    await plane.store.write(noteTime);
    expect(size()).toBeLessThanOrEqual(8 * MIB);
  }, 5000);
});

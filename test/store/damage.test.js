import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { SQLITE_FILE } from "../../src/lib/files/plane-config.ts";
import { atEnd } from "../support/command.js";
import { codeOf, startPlane } from "../support/plane.js";
import { hasPostgres, query, startPostgres } from "../support/postgres.js";

const NAMED = /database is damaged.*`outturn plane restore`/s;

function overwrite(file, position) {
  const descriptor = openSync(file, "r+");
  writeSync(descriptor, Buffer.alloc(4096, 0xab), 0, 4096, position);
  closeSync(descriptor);
}

/** A stopped plane, with junk in the first page of a table or an index. */
async function damagedPlane(name) {
  const plane = await startPlane({ database: null });
  const agent = await plane.addAgent("mail");
  await plane.stop();
  const file = join(plane.data, SQLITE_FILE);
  const database = new Database(file);
  const page = database.prepare("select rootpage from sqlite_schema where name = ?").pluck().get(name) ?? 1;
  database.close();
  overwrite(file, (page - 1) * 4096);
  return { plane, agent };
}

async function expectCommandsFail({ ops }) {
  const doctor = await ops.run(["doctor", "--json"]);
  const { status, detail, remedy } = doctor.json.checks.find(({ check }) => check === "plane");
  expect([doctor.json.ok, status, `${detail} ${remedy}`]).toEqual([
    false,
    "failed",
    expect.stringMatching(NAMED),
  ]);
  expect((await ops.run(["audit", "verify", "--json"])).json.error.message).toMatch(NAMED);
}

test.each(["freezes", "freezes_active", "grants", "allowances", "sessions_leased"])(
  "a damaged page of %s fails /readyz before any call has met it",
  async (name) => {
    const { plane } = await damagedPlane(name);
    await plane.start();
    expect(await plane.api("/readyz")).toMatchObject({ status: 503, text: expect.stringMatching(NAMED) });
    expect((await plane.api("/healthz")).status).toBe(200);
  },
);

test("damage that a call meets is named to the agent, and by doctor and audit verify", async () => {
  const { plane, agent } = await damagedPlane("freezes_active");
  await plane.start();
  await expect(plane.startTurn(agent)).rejects.toThrow(NAMED);
  await expectCommandsFail(plane);
});

test("audit verify finds damage to the history that reading the log would miss, and a freeze is still stored", async () => {
  const { plane } = await damagedPlane("audit_session");
  await plane.start();
  expect(await codeOf(plane.api("/readyz"))).toBe("allowed");
  expect((await plane.ops.run(["audit", "verify", "--json"])).json.error.message).toMatch(NAMED);
  expect(await codeOf(plane.api("/readyz"))).toBe("unavailable");
  expect(await plane.ops.freeze()).toMatchObject({ state: "active" });
});

test("a file that cannot be opened at all is named as damaged", async () => {
  const { plane } = await damagedPlane("the header");
  await expect(plane.start()).rejects.toThrow(NAMED);
});

test.skipIf(!hasPostgres)("a damaged page on PostgreSQL fails /readyz", async () => {
  const server = await startPostgres();
  atEnd(server.remove);
  const plane = await startPlane({ database: server.url });
  await plane.ops.freeze();
  await plane.stop();
  const where = "select current_setting('data_directory') || '/' || pg_relation_filepath('freezes') as file";
  const [{ file }] = (await query(server.url, where)).rows;
  await query(server.url, "checkpoint");
  await server.stop();
  overwrite(file, 0);
  await server.start();
  await plane.start();
  expect(await plane.api("/readyz")).toMatchObject({ status: 503, text: expect.stringMatching(NAMED) });
});

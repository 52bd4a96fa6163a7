import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readPlaneConfig } from "../../src/lib/files/plane-config.ts";
import { atEnd, eventually, scratchFolder } from "../support/command.js";
import { codeOf } from "../support/plane.js";
import { query } from "../support/postgres.js";
import { MIB } from "../support/soak-instance.js";
import { checkRecord, DATABASES, isShort, Load, report, setScene, times } from "../support/soak-scene.js";

const [DISK_MIB, RESERVE_MIB] = isShort ? [40, 20] : [256, 128];
const REQUEST_BYTES = isShort ? MIB / 2 : 4 * MIB;

/** A real file system that can be filled, or undefined where this account may mount none. */
function smallDisk() {
  const disk = scratchFolder();
  if (spawnSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_MIB}m`, "tmpfs", disk]).status !== 0) return;
  atEnd(() => execFileSync("umount", ["--lazy", disk]));
  chmodSync(disk, 0o755);
  return disk;
}

/** The tables are on the disk. The server's own journal is not: without room for that it stops. */
async function databaseOn(disk) {
  const [server, folder] = [process.env.OUTTURN_TEST_SERVER, join(disk, "tables")];
  const [{ data_directory }] = (await query(server, "show data_directory")).rows;
  mkdirSync(folder);
  execFileSync("chown", ["--reference", data_directory, folder]);
  await query(server, `create tablespace small location '${folder}'`);
  await query(server, "create database small tablespace small");
  atEnd(() => query(server, "drop database small with (force)"));
  return new URL("small", server).href;
}

async function sceneOn(disk, database) {
  const scene = await setScene(database === "SQLite" ? null : databaseOn(disk));
  const data = join(disk, "plane");
  const limits = {
    disk_reserve_mib: RESERVE_MIB,
    ...(database !== "SQLite" && { max_database_mib: DISK_MIB }),
  };
  cpSync(scene.plane.data, data, { recursive: true });
  writeFileSync(join(data, "plane.json"), JSON.stringify({ ...readPlaneConfig(data), ...limits }));
  await Object.assign(scene.instance, { data }).start();
  return scene;
}

test.for(isShort ? ["SQLite"] : DATABASES)("a disk fills up under %s", async (database, { skip }) => {
  const disk = smallDisk() ?? skip("Mounting a small disk needs root.");
  const scene = await sceneOn(disk, database);
  const { ops, plane } = scene;
  const spare = join(disk, "spare");

  // Another program fills the disk to the last block, and people go on until no page has room.
  const load = new Load(times(2, () => scene.read));
  try {
    expect(await load.next(2)).toEqual(["allowed"]);
    expect(() => writeFileSync(spare, Buffer.alloc(DISK_MIB * MIB))).toThrow(/ENOSPC/);
    const drill = () => codeOf(ops.call("POST /v1/freezes/check", { body: { scope: "global" } }));
    await eventually(
      async () => expect(await Promise.all(times(4, drill))).toContain("unavailable"),
      120_000,
    );
    const reason = randomBytes(1000).toString("hex");
    let held;
    while (held?.code === undefined)
      held = await ops.freeze({ scope: "global", reason }).catch((error) => error);
    expect(held).toMatchObject({ code: "unavailable", message: expect.stringMatching(/disk is full/) });
    expect(await load.next(3)).not.toContain("allowed");
    expect((await ops.call("GET /v1/agents")).items.length).toBeGreaterThan(0);

    rmSync(spare);
    await eventually(async () => expect(await load.next()).toEqual(["frozen"]));
    await scene.lift((await ops.call("GET /v1/freezes", { query: { state: "active" } })).items[0]);
    await eventually(async () => expect(await load.next()).toEqual(["allowed"]));
  } finally {
    await load.stop();
  }

  // F11 with the largest things that an agent can have stored: many requests for a yes, at once.
  let stored = 0;
  for (let codes = []; !codes.includes("unavailable"); ) {
    const { turn_token: token } = await plane.startTurn(scene.agent).catch(() => ({}));
    const ask = () => scene.charge("c", { token, note: randomBytes(REQUEST_BYTES / 2).toString("hex") });
    codes = await Promise.all(times(40, () => codeOf(ask())));
    stored += codes.filter((code) => code === "approval_required").length;
    expect(stored * REQUEST_BYTES).toBeLessThan(DISK_MIB * MIB);
  }
  const [{ free_bytes }, freeze] = [await ops.call("GET /v1/plane"), await ops.json(["freeze", "--all"])];
  expect(free_bytes, "most of the reserve is left").toBeGreaterThan((RESERVE_MIB * MIB) / 2);
  expect(await codeOf(scene.read())).toBe("frozen");
  await scene.lift(freeze);

  report(`A full disk under ${database}`, {
    "slowest answer in ms": load.slowestMs,
    "large requests stored": stored,
    "MiB left for people": Math.round(free_bytes / MIB),
    entries: await checkRecord(scene),
  });
  await scene.instance.kill();
});

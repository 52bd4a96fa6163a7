import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { withConnection } from "../../src/lib/store/backend.ts";
import { tableNames } from "../../src/lib/store/migrate.ts";
import { readSnapshot } from "../../src/lib/store/snapshot.ts";
import { SECRET, startEgressPlane } from "../support/egress.js";
import { backUp, fileWith, fillRecord, newPath, serve } from "../support/host.js";
import { codeOf, startPlane } from "../support/plane.js";
import { newDatabase, onPostgres } from "../support/postgres.js";

const hasAge = spawnSync("age", ["--version"]).status === 0;
const ANY_PORT = ["--port", "0", "--gateway-port", "0"];

let plane, ops, service, backup, pending, database;

beforeAll(async () => {
  plane = await startEgressPlane();
  ops = plane.ops;
  service = await plane.addService();
  pending = await ops.propose("agent.add", { name: "later", scopes: [] });
  await fillRecord(plane, 700, { note: "é\u2028\u{1f600}" });
  await fillRecord(plane, 3, { note: "n".repeat(2_100_000) });
  let busy = true;
  const load = (async () => {
    while (busy) await service.call();
  })();
  backup = await backUp(plane).finally(() => (busy = false));
  await load;
  database = onPostgres ? ["--database", await newDatabase(process.env.OUTTURN_TEST_SERVER)] : [];
});

test("a backup is private and encrypted, is on record, and replaces no file", async () => {
  const bytes = readFileSync(backup.out);
  expect(statSync(backup.out).mode & 0o777).toBe(0o600);
  expect(bytes.toString("latin1")).toMatch(/^age-encryption.org\/v1\n/);
  expect(backup.recorded).toBe(true);

  const words = ["plane", "backup", "--data", plane.data, "--json", "--out"];
  const again = await ops.run([...words, backup.out, "--passphrase-file", ops.passphraseFile]);
  expect(again.json.error.code).toBe("already_exists");
  expect(readFileSync(backup.out).equals(bytes)).toBe(true);
  const bare = newPath();
  expect((await ops.run([...words, bare])).json.error.message).toMatch(/always encrypted/);
  expect(existsSync(bare)).toBe(false);
});

test.skipIf(!hasAge)("age itself opens a backup, which holds no secret and no database URL", () => {
  const text = gunzipSync(execFileSync("age", ["-d", "-i", fileWith(backup.key), backup.out])).toString();
  expect(JSON.parse(text.split("\n")[0])).toMatchObject({ outturn_backup: 1, made_at: backup.made_at });
  expect(text).not.toContain(SECRET);
  expect(text).not.toContain("postgres://");
});

test("a snapshot leaves no table out", async () => {
  const { backend } = plane.store;
  const scanned = ["migrations"];
  const scan = (connection, table) => scanned.push(table) && backend.scan(connection, table);
  for await (const _ of readSnapshot({ ...backend, scan }));
  const all = await withConnection(backend.readers, (connection) => tableNames(backend, connection));
  expect(scanned.sort()).toEqual(all.sort());
});

test("a file that never ends is refused as no backup", async () => {
  const { stderr } = await ops.run(backup.restoreTo(newPath(), "/dev/zero"));
  expect(stderr).toContain("This is not a backup");
});

test("a backup that is cut, changed or opened with another key restores nothing", async () => {
  const bytes = readFileSync(backup.out);
  const changed = Buffer.from(bytes);
  changed[changed.length - 40] ^= 1;
  const data = newPath();
  const attempts = [
    [backup.restoreTo(data, fileWith(bytes.subarray(0, -20))), /damaged or cut short/],
    [backup.restoreTo(data, fileWith(changed)), /damaged or cut short/],
    [backup.restoreTo(data, newPath()), /no such file/],
    [
      ["plane", "restore", backup.out, "--data", data, "--passphrase-file", ops.passphraseFile],
      /does not open/,
    ],
    [backup.restoreTo(plane.data), /already holds a plane/],
  ];
  for (const [words, message] of attempts) {
    const result = await ops.run([...words, ...ANY_PORT, ...database, "--json"]);
    expect(result.json.error.message).toMatch(message);
    expect(existsSync(data) ? readdirSync(data) : []).toEqual([]);
  }
});

test("a restored plane starts frozen, tells of what it lost, and works once lifted", async () => {
  await ops.call("POST /v1/proposals/{id}/reject", { params: pending, body: {} });
  await fillRecord(plane, 50);
  await ops.json(["audit", "verify"]);
  await plane.stop();

  const data = newPath();
  const restored = await ops.json([...backup.restoreTo(data), ...database]);
  expect(restored).toMatchObject({ plane_fingerprint: plane.fingerprint, entries: backup.entries });
  for (const file of readdirSync(data)) expect(statSync(join(data, file)).mode & 0o077).toBe(0);
  const resolver = async () => ["127.0.0.1"];
  await serve(data, { outbound: { caFile: plane.authority.caFile, resolver, env: {} } });

  service.upstream.calls.length = 0;
  expect(await codeOf(service.call())).toBe("frozen");
  expect(await codeOf(ops.confirm(pending))).toBe("expired");
  expect(service.upstream.calls).toEqual([]);

  const verify = (...more) => ops.run(["audit", "verify", "--json", ...more]);
  const at = backup.entries + 1;
  expect((await verify()).json.error.message).toContain(`--accept-restore ${at}`);
  expect((await verify("--accept-restore", "3")).json.error.code).toBe("invalid_input");
  expect((await verify("--accept-restore", String(at))).json).toMatchObject({ ok: true });
  expect((await verify()).json).toMatchObject({ ok: true });

  expect(await ops.vote(restored.freeze)).toMatchObject({ state: "lifted" });
  expect(await codeOf(service.call("/", { token: service.agent.key }))).toBe("allowed");
  expect(service.upstream.calls[0].headers.authorization).toBe(`Bearer ${SECRET}`);
});

test("a server's backup under a passphrase restores on loopback for a drill", async () => {
  const server = await startPlane();
  await server.reconfigure({
    proxies: ["127.0.0.1"],
    public_url: "https://a.test",
    gateway_public_url: "https://b.test",
  });
  const out = newPath();
  await ops.signed(["plane", "backup", "--data", server.data, "--out", out]);
  const drill = await ops.signed(["plane", "restore", out, "--data", newPath(), "--local", ...ANY_PORT]);
  expect(drill).toMatchObject({
    plane_fingerprint: server.fingerprint,
    url: expect.stringMatching(/^http:..127/),
  });

  copyFileSync(join(plane.data, "seal.key"), join(server.data, "seal.key"));
  const stale = ops.signed(["plane", "backup", "--data", server.data, "--out", newPath()]);
  await expect(stale).rejects.toThrow(/lacks the plane's current seal key/);
});

import { execFileSync, spawn } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";
import { atEnd, eventually } from "./command.js";

const DEBIAN = "/usr/lib/postgresql";

const programs = [
  ...process.env.PATH.split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
].find((folder) => ["initdb", "pg_basebackup"].every((program) => existsSync(join(folder, program))));

const pgbouncer = [...process.env.PATH.split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find(existsSync);

export const hasPgBouncer = pgbouncer !== undefined;

export const hasPostgres = programs !== undefined;

/** Whether this run puts every test's plane on PostgreSQL. */
export const onPostgres = process.env.OUTTURN_TEST_DATABASE === "postgres";

let nextPort = randomInt(2500);

/** Below the ports that the kernel hands out, where no connection can take it before its server listens. */
export async function freePort() {
  const worker = Number(process.env.VITEST_POOL_ID ?? 0) % 8;
  const port = 12_000 + worker * 2500 + (nextPort++ % 2500);
  const probe = createServer().listen(port, "127.0.0.1");
  if (
    await once(probe, "listening").then(
      () => false,
      () => true,
    )
  )
    return freePort();
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

/** PostgreSQL will not run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}

/** A connection of a test's own, which it must end. */
export async function connectTo(url) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client;
}

export async function query(url, sql) {
  const client = await connectTo(url);
  return client.query(sql).finally(() => client.end());
}

/** Makes an empty database on a test server, and gives its URL. */
export async function newDatabase(serverUrl) {
  const name = `plane_${randomBytes(6).toString("hex")}`;
  await query(serverUrl, `create database ${name}`);
  return new URL(name, serverUrl).href;
}

/** A scratch folder that a server's account owns, holding `files` (name to text). */
function serverFolder(files) {
  const [folder, { uid, gid }] = [mkdtempSync(join(tmpdir(), "outturn-postgres-")), account()];
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o600 });
  if (uid !== undefined)
    for (const name of ["", ...Object.keys(files)]) chownSync(join(folder, name), uid, gid);
  return folder;
}

/**
 * A server in a scratch folder, on a free port, with a password. `remove` ends it for good. `settings` add to its
 * own, and may name `files` as "../NAME". With `standbyOf` it is a copy of that server, and follows it.
 */
export async function startPostgres({ flushes = false, settings: wanted, files, standbyOf } = {}) {
  const password = standbyOf?.password ?? randomBytes(12).toString("hex");
  const folder = serverFolder({ password, ...files });
  const [data, passwordFile] = [join(folder, "data"), join(folder, "password")];
  const [port, as] = [await freePort(), account()];
  const url = `postgres://outturn:${password}@127.0.0.1:${port}/postgres`;
  const run = (program, words) =>
    execFileSync(join(programs, program), words, { ...as, cwd: folder, stdio: "pipe" });
  // A locale that sorts unlike SQLite, as most servers' does.
  const locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-u-ka-shifted"];
  const setUp = ["-D", data, "-U", "outturn", "--pwfile", passwordFile, "--auth=scram-sha-256", "--no-sync"];
  if (standbyOf)
    run("pg_basebackup", ["-D", data, "-d", standbyOf.url, "-R", "--checkpoint=fast", "--no-sync"]);
  else run("initdb", [...setUp, ...locale]);

  const settings = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    max_connections: 300,
    fsync: flushes ? "on" : "off",
    full_page_writes: "off",
    autovacuum: "off",
    jit: "off",
    ...wanted,
  };
  const words = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  let child;
  const server = {
    url,
    port,
    password,
    folder,
    async start() {
      child ??= spawn(join(programs, "postgres"), ["-D", data, ...words], {
        ...as,
        cwd: folder,
        stdio: "ignore",
      });
      await eventually(() => query(url, "select 1"));
    },
    /** As in a crash: connections drop with no goodbye. */
    async stop() {
      if (child?.kill("SIGQUIT")) await once(child, "exit");
      child = undefined;
    },
    async remove() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.start().catch((error) => server.remove().then(() => Promise.reject(error)));
  return server;
}

/** PgBouncer in front of a server, lending each of a few connections for one transaction at a time. */
export async function startPgBouncer(server) {
  const port = await freePort();
  const folder = serverFolder({
    users: `"outturn" "${server.password}"\n`,
    "pgbouncer.ini": `[databases]
* = host=127.0.0.1 port=${server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
server_login_retry = 0
`,
  });
  const child = spawn(pgbouncer, ["pgbouncer.ini"], { ...account(), cwd: folder, stdio: "ignore" });
  atEnd(async () => {
    if (child.kill("SIGKILL")) await once(child, "exit");
    rmSync(folder, { recursive: true, force: true });
  });
  const url = Object.assign(new URL(server.url), { port }).href;
  await eventually(() => query(url, "select 1"));
  return { url };
}

/** Vitest's global setup: one server for a run on PostgreSQL. */
export async function setup() {
  if (!hasPostgres && onPostgres)
    throw new Error("OUTTURN_TEST_DATABASE=postgres needs PostgreSQL installed.");
  if (!hasPostgres) console.warn("PostgreSQL is not installed, so the tests that need it are skipped.");
  if (!hasPgBouncer) console.warn("PgBouncer is not installed, so the tests that need it are skipped.");
  if (!onPostgres) return undefined;
  const server = await startPostgres();
  process.env.OUTTURN_TEST_SERVER = server.url;
  return server.remove;
}

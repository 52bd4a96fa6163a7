import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";
import { eventually } from "./command.js";

const DEBIAN = "/usr/lib/postgresql";

const programs = [
  ...process.env.PATH.split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
].find((folder) => existsSync(join(folder, "initdb")));

export const hasPostgres = programs !== undefined;

/** Whether this run puts every test's plane on PostgreSQL. */
export const onPostgres = process.env.OUTTURN_TEST_DATABASE === "postgres";

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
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

/** A server in a scratch folder, on a free port, with a password. `remove` ends it for good. */
export async function startPostgres({ flushes = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "outturn-postgres-"));
  const [data, passwordFile] = [join(folder, "data"), join(folder, "password")];
  const [password, port, as] = [randomBytes(12).toString("hex"), await freePort(), account()];
  const url = `postgres://outturn:${password}@127.0.0.1:${port}/postgres`;
  writeFileSync(passwordFile, password);
  if (as.uid !== undefined) chownSync(folder, as.uid, as.gid);
  // A locale that sorts unlike SQLite, as most servers' does.
  const locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-u-ka-shifted"];
  const setUp = ["-D", data, "-U", "outturn", "--pwfile", passwordFile, "--auth=scram-sha-256", "--no-sync"];
  execFileSync(join(programs, "initdb"), [...setUp, ...locale], { ...as, cwd: folder, stdio: "pipe" });

  const settings = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    max_connections: 300,
    fsync: flushes ? "on" : "off",
    full_page_writes: "off",
    autovacuum: "off",
    jit: "off",
  };
  const words = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  let child;
  const server = {
    url,
    password,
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

/** Vitest's global setup: one server for a run on PostgreSQL. */
export async function setup() {
  if (!hasPostgres && onPostgres)
    throw new Error("OUTTURN_TEST_DATABASE=postgres needs PostgreSQL installed.");
  if (!hasPostgres) console.warn("PostgreSQL is not installed, so the tests that need it are skipped.");
  if (!onPostgres) return undefined;
  const server = await startPostgres();
  process.env.OUTTURN_TEST_SERVER = server.url;
  return server.remove;
}

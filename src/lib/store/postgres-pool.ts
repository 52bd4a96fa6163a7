// Connections to whichever of a URL's hosts is the primary.
import { readFileSync } from "node:fs";
import { type ConnectionOptions, getCACertificates, type SecureVersion } from "node:tls";
import pg from "pg";
import { SECOND } from "../base/time.ts";
import type { PostgresHost, PostgresUrl } from "../net/postgres-url.ts";
import { isUntrustedCertificate } from "../net/trust.ts";

/** For each host. */
const CONNECT_TIMEOUT_MS = 4 * SECOND;

/** Parameters of the URL that the driver takes under the same names. */
const PASSED_ON = [
  "user",
  "password",
  "options",
  "application_name",
  "sslnegotiation",
  "statement_timeout",
  "lock_timeout",
  "idle_in_transaction_session_timeout",
];

const ignore = () => {};

const readIfNamed = (file: string | undefined) => (file === undefined ? undefined : readFileSync(file));

function tlsOptions(url: PostgresUrl, { tls }: PostgresHost): ConnectionOptions | false {
  if (tls === "off") return false;
  const { sslrootcert, sslcert, sslkey, sslpassword, sslcrl, ssl_min_protocol_version } =
    url.revealParameters();
  return {
    rejectUnauthorized: tls !== "nothing",
    ...(tls === "authority" && { checkServerIdentity: () => undefined }),
    ...(ssl_min_protocol_version === "TLSv1.3" && { minVersion: "TLSv1.3" satisfies SecureVersion }),
    ca: sslrootcert === "system" ? getCACertificates("system") : readIfNamed(sslrootcert),
    crl: readIfNamed(sslcrl),
    cert: readIfNamed(sslcert),
    key: readIfNamed(sslkey),
    passphrase: sslpassword,
  };
}

/** A standby may not have heard of a freeze yet, so nothing is even read from one. */
async function requirePrimary(client: pg.ClientBase, hasOthers: boolean): Promise<void> {
  const text =
    "select pg_is_in_recovery() as standby, current_setting('transaction_read_only')::bool as read_only";
  const question = { text, query_timeout: CONNECT_TIMEOUT_MS };
  const [{ standby, read_only }] = (await client.query(question)).rows;
  if (standby) throw new Error("it is a standby, and Outturn needs the primary");
  if (read_only && hasOthers) throw new Error("it is read-only");
}

function poolFor(url: PostgresUrl, { host, port }: PostgresHost, options: pg.PoolConfig): pg.Pool {
  const parameters = url.revealParameters();
  const pool = new pg.Pool({
    application_name: "outturn",
    ...Object.fromEntries(Object.entries(parameters).filter(([name]) => PASSED_ON.includes(name))),
    host,
    port,
    database: parameters.dbname,
    enableChannelBinding: (parameters.channel_binding ?? "disable") !== "disable",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idleTimeoutMillis: 60 * SECOND,
    keepAlive: true,
    allowExitOnIdle: true,
    onConnect: (client) => requirePrimary(client, url.hosts.length > 1),
    ...options,
  });
  // A connection that drops between queries is replaced, or fails the next one.
  return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
}

const adviceOn = (error: unknown): string =>
  isUntrustedCertificate(error) ? ": name its authority with sslrootcert=FILE in the database's URL" : "";

/** It stays with the host that last answered as the primary, and tries the others in order when that one fails. */
export function openPool(url: PostgresUrl, options: Pick<pg.PoolConfig, "max" | "types">) {
  const servers = url.hosts.map((host) => ({ host, pool: poolFor(url, host, options) }));
  let order = servers;
  return {
    async connect(): Promise<pg.PoolClient> {
      const failures: string[] = [];
      for (const server of order) {
        const { host, pool } = server;
        try {
          // Read for each new connection, so that a renewed certificate needs no restart.
          if (pool.idleCount === 0 && pool.totalCount < pool.options.max)
            pool.options.ssl = tlsOptions(url, host);
          const client = await pool.connect();
          if (order[0] !== server) order = [server, ...servers.filter((other) => other !== server)];
          return client;
        } catch (error) {
          const where = servers.length > 1 ? `${host.host} port ${host.port}: ` : "";
          failures.push(where + url.describe(error) + adviceOn(error));
        }
      }
      throw new Error(failures.join("; "));
    },
    async end(): Promise<void> {
      await Promise.all(servers.map(({ pool }) => pool.end()));
    },
  };
}

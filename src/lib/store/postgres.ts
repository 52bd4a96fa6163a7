import { type DatabaseConnection, PostgresDialect, type PostgresPool, type PostgresPoolClient } from "kysely";
import pg from "pg";
import { messageOf, systemCodeOf } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { PostgresUrl } from "../net/postgres-url.ts";
import { type Backend, BUSY, LOCK_WAIT_MS, ROWS_PER_SCAN, runSql, UnknownOutcome } from "./backend.ts";

const CONNECT_TIMEOUT_MS = 4 * SECOND;
const QUERY_TIMEOUT_MS = LOCK_WAIT_MS + 2 * SECOND;
const MIGRATION_TIMEOUT_MS = 3600 * SECOND;

/** After this the server ends the transaction of an instance that hangs, and the others go on. */
const IDLE_TRANSACTION_TIMEOUT_MS = 10 * SECOND;

/** "outturn" in ASCII. The lock stands for the head of the chain, and can be taken before any table exists. */
const WRITE_LOCK = 0x6f75747475726en;

/** The lock comes last, so that every later statement sees what its last holder committed. */
const BEGIN = `begin isolation level read committed;
  set local lock_timeout = ${LOCK_WAIT_MS};
  set local idle_in_transaction_session_timeout = ${IDLE_TRANSACTION_TIMEOUT_MS};
  select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
  select pg_advisory_xact_lock(${WRITE_LOCK})`;

const EXPLANATIONS: Record<string, string> = {
  "55P03": BUSY,
  "53100": "cannot be written: the disk is full",
  "25006": "cannot be written: it is read-only, as a standby is",
};

/** Times, counts and sums come back as numbers, as they do from SQLite. */
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

/** PostgreSQL's text cannot hold NUL, and a caller who sends one must not fail a shared transaction. */
const storable = (value: unknown) => (typeof value === "string" ? value.replaceAll("\0", "\ufffd") : value);

const ignore = () => {};

/** Wraps a pooled connection. Once it has failed or timed out, nothing more is sent on it. */
function wrapClient(client: pg.PoolClient, url: PostgresUrl): PostgresPoolClient {
  let lost: Error | undefined;
  const send = async (text: string, values: readonly unknown[]) => {
    if (lost) throw lost;
    const query_timeout = /^(create|alter) /.test(text) ? MIGRATION_TIMEOUT_MS : QUERY_TIMEOUT_MS;
    const config = { text, values: values.map(storable), query_timeout };
    return client.query(config).catch((error) => {
      const answered = error instanceof pg.DatabaseError && error.severity === "ERROR";
      const Fault = text === "commit" && !answered ? UnknownOutcome : Error;
      const fault = Object.assign(new Fault(url.describe(error)), { code: systemCodeOf(error) });
      if (!answered) lost = fault;
      throw fault;
    });
  };
  // A transaction's work may ask several things at once, and a client takes one query at a time.
  let last: Promise<unknown> = Promise.resolve();
  const query: typeof send = (text, values) => {
    const result = last.then(() => send(text, values));
    last = result.catch(ignore);
    return result;
  };
  return { query, release: () => client.release(lost) } as unknown as PostgresPoolClient;
}

function dialectFor(url: PostgresUrl, max: number): PostgresDialect {
  const pool = new pg.Pool({
    connectionString: url.reveal(),
    application_name: "outturn",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idleTimeoutMillis: 60 * SECOND,
    keepAlive: true,
    allowExitOnIdle: true,
    max,
    types,
  });
  // A connection that drops between queries is replaced, or fails the next one.
  pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  // Kysely knows a connection by its client object, and the store empties its cache for a new connection.
  const wrappers = new WeakMap<pg.PoolClient, PostgresPoolClient>();
  const connect = async () => {
    try {
      return wrappers.getOrInsertComputed(await pool.connect(), (client) => wrapClient(client, url));
    } catch (error) {
      throw new Error(url.describe(error));
    }
  };
  return new PostgresDialect({ pool: { connect, end: () => pool.end() } as PostgresPool });
}

export function openPostgres(url: PostgresUrl, capacity: number | undefined): Backend {
  const dialect = dialectFor(url, 1);
  let lastWriter: DatabaseConnection | undefined;
  let connections = 0;
  return {
    dialect,
    writers: dialect.createDriver(),
    readers: dialectFor(url, 8).createDriver(),
    sequenceType: "bigint",
    // Text sorts by its bytes, as in SQLite, whatever the database's locale.
    schemaStatement: (statement) => statement.replace(/(?<=\w) text\b(?! text)/g, ' text collate "C"'),
    listTables: "select tablename as name from pg_tables where schemaname = current_schema()",
    beginSnapshot: "begin isolation level repeatable read read only",
    async begin(connection) {
      await runSql(connection, BEGIN);
      // A new connection may be to a standby that took over, whose counter means something else.
      if (connection !== lastWriter) [lastWriter, connections] = [connection, connections + 1];
      return String(connections);
    },
    async *scan(connection, table) {
      await runSql(connection, `declare scan no scroll cursor for select * from "${table}"`);
      for (;;) {
        const { rows } = await runSql(connection, `fetch ${ROWS_PER_SCAN} from scan`);
        if (rows.length === 0) break;
        yield rows;
      }
      await runSql(connection, "close scan");
    },
    // A client cannot see the server's disk.
    async freeBytes(connection) {
      if (capacity === undefined) return Number.POSITIVE_INFINITY;
      const { rows } = await runSql(connection, "select pg_database_size(current_database()) as size");
      return capacity - Number(rows[0]?.size);
    },
    explain: (error) => EXPLANATIONS[systemCodeOf(error) ?? ""] ?? `cannot be used (${messageOf(error)})`,
  };
}

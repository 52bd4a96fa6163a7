import { type DatabaseConnection, PostgresDialect, type PostgresPool, type PostgresPoolClient } from "kysely";
import pg from "pg";
import { messageOf, systemCodeOf } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { PostgresUrl } from "../net/postgres-url.ts";
import {
  type Backend,
  BUSY,
  DAMAGED,
  LOCK_WAIT_MS,
  ROWS_PER_SCAN,
  runSql,
  UnknownOutcome,
  versionOf,
  withConnection,
} from "./backend.ts";
import { openPool } from "./postgres-pool.ts";
import { MAX_SHARED_COMMITS } from "./shared-commits.ts";
import type { Tables } from "./tables/index.ts";

const QUERY_TIMEOUT_MS = LOCK_WAIT_MS + 2 * SECOND;
const MIGRATION_TIMEOUT_MS = 3600 * SECOND;

/** After this the server ends the transaction of an instance that hangs, and the others go on. */
const IDLE_TRANSACTION_TIMEOUT_MS = 10 * SECOND;

/** "outturn" in ASCII. The lock stands for the head of the chain, and can be taken before any table exists. */
const WRITE_LOCK = 0x6f75747475726en;

/** Allows hold it together. A write that moves the counter holds it alone, from then until it commits. */
const COUNTER_LOCK = WRITE_LOCK + 1n;

/** After each such wait for the lock, a writer looks for a holder that has gone silent. */
const LOCK_ATTEMPT_MS = SECOND;
const SILENT_HOLDER_MS = 3 * SECOND;

const BEGIN = `begin isolation level read committed;
  set local lock_timeout = ${LOCK_ATTEMPT_MS};
  set local idle_in_transaction_session_timeout = ${IDLE_TRANSACTION_TIMEOUT_MS};
  select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`;

/** Another server, such as a standby that took over, may be behind this one and reach the same counter. */
const STAMP = "extract(epoch from pg_postmaster_start_time())::text";

/** The lock has a statement of its own, so that every later statement sees what its last holder committed. */
const BEGIN_WRITE = `${BEGIN};
  select pg_advisory_xact_lock(${WRITE_LOCK});
  set local lock_timeout = ${LOCK_WAIT_MS};
  select ${STAMP} as stamp`;

/** No timeout of the server ends a client that is cut off in the middle of a statement. */
const END_SILENT_HOLDER = `select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
  where locktype = 'advisory' and granted and datname = current_database()
    and (classid::bigint << 32) + objid::bigint = ${WRITE_LOCK}
    and wait_event_type = 'Client' and state_change < clock_timestamp() - interval '${SILENT_HOLDER_MS} ms'`;

/** One message, so that an instance that is cut off can never be left holding the lock. */
const storeIfCurrent = (version: string, row: Tables["unchained"] | undefined): string => {
  const values = row && [row.id, row.entries].map(pg.escapeLiteral).join(", ");
  const insert = `insert into unchained (id, entries) select ${values} from head
    where changes || ' ' || ${STAMP} = ${pg.escapeLiteral(version)};`;
  return `${BEGIN};
    select pg_advisory_xact_lock_shared(${COUNTER_LOCK});
    ${row ? insert : ""}
    select changes, ${STAMP} as stamp from head;
    commit`;
};

const READ_ONLY = "25006";

const EXPLANATIONS: Record<string, string> = {
  "55P03": BUSY,
  XX001: DAMAGED,
  XX002: DAMAGED,
  "53100": "cannot be written: the disk is full",
  [READ_ONLY]: "cannot be written: it is read-only, as a standby is",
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
    // Of several statements, the last that selects something gives the result.
    const lastRows = (result: pg.QueryResult | pg.QueryResult[]) =>
      Array.isArray(result) ? result.findLast(({ command }) => command === "SELECT") : result;
    return client.query(config).then(lastRows, (error) => {
      const answered = error instanceof pg.DatabaseError && error.severity === "ERROR";
      const Fault = text.endsWith("commit") && !answered ? UnknownOutcome : Error;
      const fault = Object.assign(new Fault(url.describe(error)), { code: systemCodeOf(error) });
      // A server that has turned read-only may no longer be the primary, so the host is chosen again.
      if (!answered || fault.code === READ_ONLY) lost = fault;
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

/** `server.changes` rises when another server answers. Older connections may lead to the old one, and are closed. */
function dialectFor(url: PostgresUrl, max: number, server: { changes: number }): PostgresDialect {
  const pool = openPool(url, { max, types });
  // Kysely knows a connection by its client object.
  const wrappers = new WeakMap<pg.PoolClient, { wrapper: PostgresPoolClient; serverChanges: number }>();
  const connect = async (): Promise<PostgresPoolClient> => {
    const client = await pool.connect();
    const known = wrappers.getOrInsertComputed(client, () => ({
      wrapper: wrapClient(client, url),
      serverChanges: server.changes,
    }));
    if (known.serverChanges === server.changes) return known.wrapper;
    client.release(true);
    return connect();
  };
  return new PostgresDialect({ pool: { connect, end: () => pool.end() } as PostgresPool });
}

async function lockForWriting(connection: DatabaseConnection): Promise<string> {
  for (let waitedMs = LOCK_ATTEMPT_MS; ; waitedMs += LOCK_ATTEMPT_MS) {
    try {
      return String((await runSql(connection, BEGIN_WRITE)).rows[0]?.stamp);
    } catch (error) {
      if (EXPLANATIONS[systemCodeOf(error) ?? ""] !== BUSY || waitedMs >= LOCK_WAIT_MS) throw error;
      await runSql(connection, "rollback");
      // It may not end another role's connection, and then goes on waiting.
      await runSql(connection, END_SILENT_HOLDER).catch(ignore);
    }
  }
}

export function openPostgres(url: PostgresUrl, capacity: number | undefined): Backend {
  const server = { changes: 0, stamp: "" };
  const noteServer = (stamp: string): string => {
    if (server.stamp !== "" && server.stamp !== stamp) server.changes += 1;
    server.stamp = stamp;
    return stamp;
  };
  const dialect = dialectFor(url, 1, server);
  const allowers = dialectFor(url, MAX_SHARED_COMMITS, server).createDriver();
  const allowersReady = allowers.init();
  return {
    dialect,
    writers: dialect.createDriver(),
    readers: dialectFor(url, 8, server).createDriver(),
    sharedCommits: {
      async storeIfCurrent(version, row) {
        await allowersReady;
        return withConnection(allowers, async (connection) => {
          try {
            const [head] = (await runSql(connection, storeIfCurrent(version, row))).rows;
            return versionOf(head?.changes, noteServer(String(head?.stamp)));
          } catch (error) {
            await runSql(connection, "rollback").catch(ignore);
            throw error;
          }
        });
      },
      exclude: (connection) => runSql(connection, `select pg_advisory_xact_lock(${COUNTER_LOCK})`),
      close: () => allowersReady.then(() => allowers.destroy()),
    },
    sequenceType: "bigint",
    // Text sorts by its bytes, as in SQLite, whatever the database's locale.
    schemaStatement: (statement) => statement.replace(/(?<=\w) text\b(?! text)/g, ' text collate "C"'),
    listTables: "select tablename as name from pg_tables where schemaname = current_schema()",
    beginSnapshot: "begin isolation level repeatable read read only",
    begin: async (connection) => noteServer(await lockForWriting(connection)),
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

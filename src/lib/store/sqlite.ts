import { closeSync, openSync, statfsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { SqliteDialect, type SqliteStatement } from "kysely";
import { LRUCache } from "lru-cache";
import { messageOf, systemCodeOf } from "../base/errors.ts";
import {
  type Backend,
  BUSY,
  DAMAGED,
  LOCK_WAIT_MS,
  ROWS_PER_SCAN,
  type Row,
  runSql,
  StorageError,
} from "./backend.ts";
import { MIB } from "./disk-reserve.ts";

const JOURNAL_BYTES = 32 * MIB;

/** A journal that a large commit or a long read has grown is cut to this. Ordinary work stays below it. */
const IDLE_JOURNAL_BYTES = 8 * MIB;

/** SQLite's own default. */
const CHECKPOINT_PAGES = 1000;
const CHECKPOINT_DELAY_MS = 100;

const PAGES = `select page_count * page_size as whole, freelist_count * page_size as unused
  from pragma_page_count, pragma_freelist_count, pragma_page_size`;

const isBusy = (error: unknown): boolean => systemCodeOf(error)?.startsWith("SQLITE_BUSY") === true;

function explain(error: unknown): string {
  const code = systemCodeOf(error) ?? "";
  if (isBusy(error)) return BUSY;
  if (code === "SQLITE_FULL") return "cannot be written: the disk is full";
  return /^SQLITE_(CORRUPT|NOTADB|IOERR_CORRUPTFS)/.test(code)
    ? DAMAGED
    : `cannot be used (${messageOf(error)})`;
}

/** SQLite's own wait would block the event loop, and reads with it. */
async function retryWhileBusy<T>(attempt: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + LOCK_WAIT_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
      await sleep(5);
    }
  }
}

/** Builds row objects from arrays. The driver builds them in C++, which takes twice as long. */
function withFastRows(statement: Database.Statement<unknown[], unknown>): SqliteStatement {
  if (!statement.reader) return statement;
  let names: string[] = [];
  let blank: Row = {};
  const rowOf = (values: unknown[]): Row => {
    // Also after a migration has widened `select *`.
    if (values.length !== names.length) {
      names = statement.columns().map(({ name }) => name);
      blank = Object.fromEntries(names.map((name) => [name, null]));
    }
    const row = { ...blank };
    for (let index = 0; index < values.length; index += 1) row[names[index] as string] = values[index];
    return row;
  };
  const lists = statement.raw() as Database.Statement<unknown[], unknown[]>;
  return {
    reader: true,
    all: (parameters) => lists.all(parameters).map(rowOf),
    run: (parameters) => lists.run(parameters),
    iterate: (parameters) => lists.all(parameters).map(rowOf).values(),
  };
}

async function connect(file: string, capacity?: number) {
  const database = new Database(file, { timeout: 20 });
  await retryWhileBusy(() => database.pragma("journal_mode = wal"));
  database.pragma("synchronous = full");
  database.pragma(`journal_size_limit = ${IDLE_JOURNAL_BYTES}`);
  // On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore these.
  database.pragma("fullfsync = on");
  database.pragma("checkpoint_fullfsync = on");
  database.pragma("foreign_keys = on");
  // In KiB. Audit entries are rarely read again, and the system caches the file's pages too.
  database.pragma("cache_size = -4096");
  // A revoked credential's seal must leave the file, not only the table.
  database.pragma("secure_delete = fast");
  if (capacity !== undefined) {
    const pageSize = Number(database.pragma("page_size", { simple: true }));
    database.pragma(`max_page_count = ${Math.floor(capacity / pageSize)}`);
  }
  const statements = new LRUCache<string, SqliteStatement>({
    max: 500,
    memoMethod: (sql) => withFastRows(database.prepare(sql)),
  });
  const dialect = new SqliteDialect({
    database: { close: () => database.close(), prepare: (sql) => statements.memo(sql) },
  });
  return { database, dialect };
}

/** A large commit would also copy the journal into the file, and take twice as long. This does that later. */
function checkpointDelayer(database: Database.Database): () => void {
  let isDue = false;
  const later = () => setTimeout(settle, CHECKPOINT_DELAY_MS).unref();
  function settle(): void {
    if (!database.open) return;
    database.pragma(`wal_autocheckpoint = ${CHECKPOINT_PAGES}`);
    if (database.inTransaction) return void later();
    isDue = false;
    try {
      database.pragma("wal_checkpoint(passive)");
    } catch {
      // The journal is durable, and the next commit tries again.
    }
  }
  return () => {
    // Never twice for one checkpoint, or a flood of them would let the journal grow without end.
    if (isDue) return;
    isDue = true;
    database.pragma("wal_autocheckpoint = 0");
    // From after the commit, which keeps the thread.
    setImmediate(later);
  };
}

export async function openSqlite(file: string, capacity?: number): Promise<Backend> {
  // SQLite gives its journal files the mode of this one.
  closeSync(openSync(file, "a", 0o600));
  const { database, dialect } = await connect(file, capacity).catch((error) => {
    throw new StorageError({ explain }, error);
  });
  return {
    dialect,
    writers: dialect.createDriver(),
    readers: (await connect(file)).dialect.createDriver(),
    sequenceType: "integer",
    schemaStatement: (statement) => statement,
    listTables: "select name from sqlite_schema where type = 'table' and name not like 'sqlite%'",
    beginSnapshot: "begin deferred",
    async begin(connection) {
      await retryWhileBusy(() => runSql(connection, "begin immediate"));
      return String((await runSql(connection, "pragma data_version")).rows[0]?.data_version);
    },
    beforeLargeCommit: checkpointDelayer(database),
    async *scan(connection, table) {
      // An integer key is its row's rowid, and may be 0.
      for (let after: unknown = -1; ; ) {
        const { rows } = await runSql(
          connection,
          `select rowid as _place, * from "${table}" where rowid > ${after} order by rowid limit ${ROWS_PER_SCAN}`,
        );
        if (rows.length === 0) break;
        after = rows.at(-1)?._place;
        yield rows.map(({ _place, ...row }) => row);
      }
    },
    async freeBytes(connection) {
      const { rows } = await runSql(connection, PAGES);
      const { bavail, bsize } = statfsSync(file);
      const untilCapacity = (capacity ?? Number.POSITIVE_INFINITY) - Number(rows[0]?.whole);
      // New pages that are only in the journal so far will take the disk a second time.
      const promised = Math.max(0, Number(rows[0]?.whole) - statSync(file).size);
      // Unused pages are filled before the file grows, but the journal still needs the disk itself.
      const [disk, unused] = [bavail * bsize - promised, Number(rows[0]?.unused)];
      return Math.min(disk + (disk > JOURNAL_BYTES ? unused : 0), untilCapacity + unused);
    },
    explain,
  };
}

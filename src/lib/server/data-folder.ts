import { createPrivateKey, type KeyObject } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../base/errors.ts";
import type { SealKeyPair } from "../crypto/seal.ts";
import { publicKeyOf } from "../crypto/ssh-keys.ts";
import {
  DATABASE_URL_FILE,
  IDENTITY_FILE,
  type PlaneConfig,
  readPlaneConfig,
  SEAL_KEY_FILE,
  SQLITE_FILE,
} from "../files/plane-config.ts";
import { readTextIfPresent } from "../files/private-files.ts";
import { PostgresUrl } from "../net/postgres-url.ts";
import type { Backend } from "../store/backend.ts";
import { MIB } from "../store/disk-reserve.ts";
import { openSqlite } from "../store/sqlite.ts";
import { Store } from "../store/store.ts";
import { checkInThread } from "./check-thread.ts";

export const readIdentity = (folder: string): KeyObject =>
  createPrivateKey(readFileSync(join(folder, IDENTITY_FILE)));

const holdsSealKeys = (folder: string): boolean => existsSync(join(folder, SEAL_KEY_FILE));

/** The API role never calls this. */
export function readSealKeys(folder: string): SealKeyPair[] {
  if (holdsSealKeys(folder)) return JSON.parse(readFileSync(join(folder, SEAL_KEY_FILE), "utf8"));
  throw new Refusal(
    "not_found",
    `${folder} holds no seal key. Use the folder of an instance with the gateway role.`,
  );
}

/** Undefined for a plane on SQLite. */
export function readDatabaseUrl(folder: string): PostgresUrl | undefined {
  const text = readTextIfPresent(join(folder, DATABASE_URL_FILE));
  return text === undefined ? undefined : new PostgresUrl(text);
}

export async function openBackend(folder: string, { max_database_mib }: PlaneConfig): Promise<Backend> {
  const [url, capacity] = [readDatabaseUrl(folder), max_database_mib && max_database_mib * MIB];
  if (!url) {
    const file = join(folder, SQLITE_FILE);
    return { ...(await openSqlite(file, capacity)), checkTables: (tables) => checkInThread(file, tables) };
  }
  const { openPostgres } = await import("../store/postgres.ts");
  return openPostgres(url, capacity);
}

/** Checks that the database belongs to this plane, in case its URL is wrong. */
async function requireOwnDatabase(folder: string, store: Store): Promise<void> {
  const first = await store
    .reader()
    .db.selectFrom("audit")
    .select("body")
    .where("seq", "=", 1)
    .executeTakeFirst();
  const founded = /"plane_key":"([^"]+)"/.exec(first?.body ?? "")?.[1];
  if (founded === undefined || founded === publicKeyOf(readIdentity(folder)).line) return;
  throw new Refusal("pin_mismatch", `The database of ${folder} is another plane's. Check where it points.`);
}

export async function openStore(folder: string, config = readPlaneConfig(folder)): Promise<Store> {
  const reserve = config.disk_reserve_mib && config.disk_reserve_mib * MIB;
  const store = await Store.open(await openBackend(folder, config), reserve);
  await requireOwnDatabase(folder, store).catch((error) => store.close().then(() => Promise.reject(error)));
  return store;
}

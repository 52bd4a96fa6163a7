import type { KeyObject } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../base/errors.ts";
import type { SealKeyPair } from "../crypto/seal.ts";
import {
  CONFIG_FILE,
  DATABASE_URL_FILE,
  IDENTITY_FILE,
  type PlaneConfig,
  SEAL_KEY_FILE,
} from "../files/plane-config.ts";
import { writePrivateFile, writePrivateJson } from "../files/private-files.ts";
import type { PostgresUrl } from "../net/postgres-url.ts";

export interface FolderContents {
  config: PlaneConfig;
  identity: KeyObject;
  sealKeys: SealKeyPair[] | undefined;
  database: PostgresUrl | undefined;
}

export function requireNewFolder(folder: string): void {
  if (existsSync(join(folder, CONFIG_FILE))) {
    throw new Refusal(
      "already_exists",
      `${folder} already holds a plane. Start it with \`outturn plane start --data ${folder}\`, or name a new folder.`,
    );
  }
  if (existsSync(folder) && readdirSync(folder).length > 0) {
    throw new Refusal("invalid_input", `${folder} is not empty. Name a new or empty folder.`);
  }
}

/**
 * Writes an instance's folder, and calls `prepare` to set up its database. On failure it removes what it
 * wrote.
 */
export async function createDataFolder<T>(
  folder: string,
  { config, identity, sealKeys, database }: FolderContents,
  prepare: () => Promise<T>,
): Promise<T> {
  requireNewFolder(folder);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  // Creating this file is the claim on the folder, so two founders cannot mix their keys.
  writePrivateFile(join(folder, IDENTITY_FILE), identity.export({ format: "pem", type: "pkcs8" }), {
    replace: false,
  });
  try {
    if (sealKeys) writePrivateJson(join(folder, SEAL_KEY_FILE), sealKeys);
    if (database) writePrivateFile(join(folder, DATABASE_URL_FILE), `${database.reveal()}\n`);
    const result = await prepare();
    writePrivateJson(join(folder, CONFIG_FILE), config);
    return result;
  } catch (error) {
    for (const file of readdirSync(folder)) rmSync(join(folder, file));
    throw error;
  }
}

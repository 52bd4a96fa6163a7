import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sha256Hex } from "../base/canonical.ts";
import { writePrivateFile } from "../files/private-files.ts";
import type { Home } from "./home.ts";
import { findPublicKey, KEY_FILES, type KeyFolder } from "./key-file.ts";

const folderAt = (folder: string): KeyFolder => ({ folder, path: (...parts) => join(folder, ...parts) });

/** Where a new key is kept until every plane has accepted it. */
export const nextKeyFolder = (home: Home): KeyFolder => folderAt(home.path("next-key"));

function copyKey(from: KeyFolder, to: KeyFolder): void {
  for (const file of KEY_FILES) {
    if (existsSync(from.path(file))) writePrivateFile(to.path(file), readFileSync(from.path(file)));
    else rmSync(to.path(file), { force: true });
  }
}

/** No key is ever deleted: a plane that this home has forgotten may still know it. */
function archiveKey(home: Home, key: KeyFolder): void {
  const line = findPublicKey(key)?.line;
  const archive = line && folderAt(home.path("retired-keys", sha256Hex(line).slice(0, 16)));
  if (archive && !findPublicKey(archive)) copyKey(key, archive);
}

export function retireNextKey(home: Home): void {
  archiveKey(home, nextKeyFolder(home));
  rmSync(nextKeyFolder(home).folder, { recursive: true, force: true });
}

/** The public key is copied last and the next key removed afterwards, so running again repairs a crash here. */
export function promoteNextKey(home: Home): void {
  archiveKey(home, home);
  copyKey(nextKeyFolder(home), home);
  rmSync(nextKeyFolder(home).folder, { recursive: true });
}

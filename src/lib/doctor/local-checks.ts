import { existsSync, globSync, lstatSync } from "node:fs";
import { join, sep } from "node:path";
import { messageOf } from "../base/errors.ts";
import type { Profile } from "../client/home.ts";
import { readFreezeToken, readLoginToken } from "../client/saved-tokens.ts";
import { type CheckResult, failed, ok, skipped, warning } from "./finding.ts";

const SECRET_FILE = /\.(key|token|age|db|db-wal|url)$/;

/** Sandboxes' homes and snapshots, which are large and hold whatever an agent wrote. */
const AGENTS_OWN = ["projects"];

/** The folder itself if others can write to it, and each secret in it that they could read or change. */
function exposedPaths(folder: string): string[] {
  try {
    const secrets = globSync("**", { cwd: folder, exclude: AGENTS_OWN })
      .filter((file) => SECRET_FILE.test(file) || file.includes(`${sep}agents${sep}`))
      .map((file) => join(folder, file));
    const open = secrets.filter((path) => lstatSync(path).isFile() && (lstatSync(path).mode & 0o077) !== 0);
    return lstatSync(folder).isDirectory() && (lstatSync(folder).mode & 0o022) !== 0
      ? [folder, ...open]
      : open;
  } catch {
    // The folder belongs to another account, which is the safe setup.
    return [];
  }
}

export function checkFileModes(folders: string[]): CheckResult {
  if (process.platform === "win32") return skipped("Windows has no file modes.");
  const open = [...new Set(folders.filter((folder) => existsSync(folder)).flatMap(exposedPaths))];
  if (open.length === 0) return ok("Keys, tokens and data are their owner's alone.");
  return failed(
    `Other accounts can reach ${open.join(", ")}.`,
    "Run `chmod go-rwx` on each, and replace what may have been read.",
  );
}

export async function checkKeychain(profile: Profile): Promise<CheckResult> {
  const store = profile.find()?.token_store;
  if (!store) return skipped("No login is saved here.");
  try {
    readFreezeToken(profile);
    await readLoginToken(profile);
  } catch (error) {
    return failed(messageOf(error), "Unlock the keychain, or run `outturn login` again.");
  }
  if (store === "keychain") return ok("The login token is in the OS keychain.");
  return warning(
    "The login token is in a file. It cannot approve or confirm anything, but your other programs can read with it.",
    "Where there is an OS keychain, `outturn login` moves it there.",
  );
}

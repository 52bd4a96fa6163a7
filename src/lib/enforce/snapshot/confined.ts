import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { deserialize, serialize } from "node:v8";
import { Refusal } from "../../base/errors.ts";
import type { Home } from "../../client/home.ts";
import { IS_BUILT, PACKAGE_ROOT } from "../../files/package-paths.ts";
import { programPath } from "../../files/programs.ts";
import { confine } from "../sandbox/confine.ts";
import { findSystemProgram } from "../sandbox/find-program.ts";
import { isWithin, type Mount } from "../sandbox/mounts.ts";
import { realPathOf } from "../working-folder/hostile-files.ts";
import type { Jobs } from "./helper/jobs.ts";
import type { Store } from "./store.ts";

const ACCESS = {
  save: { store: "write", folder: "read" },
  read: { store: "read", folder: "read" },
  restore: { store: "read", folder: "write" },
  keepOnly: { store: "write", folder: "read" },
} as const;

export function requireGit(): string {
  const git = findSystemProgram("git");
  if (git) return realpathSync(git);
  throw new Refusal("failed", "Snapshots need git, which is not installed. Install it.");
}

/** Outturn's home and planes' data, where they lie in the working folder. No snapshot or undo touches them. */
export const ownFoldersIn = (home: Home, folder: string): string[] =>
  [home.folder, ...home.dataFolders()]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path))
    .filter((path) => isWithin(path, folder));

/** A run in a folder above could have put a link in its place, which a mount would follow. */
const isReal = (path: string): boolean => realPathOf(path) === path;

/** A program that may be installed outside the system's folders, with its libraries. */
const programMounts = (program: string): Mount[] =>
  [program, join(program, "../../lib")].filter(existsSync).map((path) => ({ access: "read", path }));

/** Runs one of the helper's jobs in a sandbox that shows only the store and the folder. */
export async function runConfined<Job extends keyof Jobs>(
  store: Store,
  job: Job,
  request: Parameters<Jobs[Job]>[0],
  onCopied: () => void = () => {},
): Promise<Awaited<ReturnType<Jobs[Job]>>> {
  const [git, helper] = [requireGit(), programPath("snapshot-helper")];
  const repository = store.repository();
  const folders =
    "folder" in request ? [request.folder, request.outer?.gitDir ?? []].flat().filter(isReal) : [];
  const mounts: Mount[] = [
    ...[process.execPath, git].flatMap(programMounts),
    { access: "read", path: IS_BUILT ? helper : PACKAGE_ROOT },
    ...folders.map((path) => ({ access: ACCESS[job].folder, path })),
    ...folders
      .flatMap((folder) => ownFoldersIn(store.home, folder))
      .map((path) => ({ access: "none" as const, path })),
    { access: ACCESS[job].store, path: repository },
  ];
  const [program = "", ...args] = await confine([process.execPath, helper], { mounts, cwd: repository });
  const env = { SNAPSHOT_GIT: git, GIT_DIR: repository, GIT_CONFIG_NOSYSTEM: "1" };
  // In a group of its own, so that a second Ctrl-C, meant for the agent, does not cut a snapshot short.
  const child = spawn(program, args, { env, detached: true, stdio: ["pipe", "pipe", "pipe", "pipe"] });
  child.stdio[3]?.once("data", onCopied);
  child.stdin.on("error", () => {}).end(serialize([job, request]));
  const [[status], result, said] = await Promise.all([
    once(child, "close"),
    buffer(child.stdout),
    text(child.stderr),
  ]);
  if (status === 0) return deserialize(result);
  const cause = said.trim().replace(/\.$/, "") || "it was killed";
  throw new Refusal(
    "failed",
    `Could not use the snapshots in ${store.path()}: ${cause}. Check that the disk has room, or delete that folder to start afresh.`,
  );
}

// Git runs only confined, and with settings of Outturn's in the place of the repository's.
import { spawn } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { confine } from "../../sandbox/confine.ts";
import { findSystemProgram } from "../../sandbox/find-program.ts";
import type { Mount } from "../../sandbox/mounts.ts";
import { borrowedObjectsOf, privateDirOf, type Repository } from "./repository.ts";

/** An agent can leave a pipe where git expects a file. */
const TIMEOUT_MS = 120_000;

const ENVIRONMENT = {
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_ALLOW_PROTOCOL: "none",
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_COMMITTER_NAME: "Outturn",
  GIT_COMMITTER_EMAIL: "outturn@localhost",
  LC_ALL: "C",
};

export interface GitOptions {
  /** A number is an open file. */
  input?: string | Buffer | number;
  output?: number;
  env?: Record<string, string>;
  mounts?: Mount[];
  cwd?: string;
}

export async function runGit(words: string[], options: GitOptions = {}): Promise<Buffer> {
  const { input = "", output, env, mounts = [], cwd = "/" } = options;
  const git = findSystemProgram("git");
  if (!git) throw new Error("git is not installed in a system folder");
  const [program = "", ...rest] = await confine([git, ...words], { mounts, cwd });
  const child = spawn(program, rest, {
    cwd: "/",
    env: { ...ENVIRONMENT, ...env },
    stdio: [typeof input === "number" ? input : "pipe", output ?? "pipe", "pipe"],
    timeout: TIMEOUT_MS,
    killSignal: "SIGKILL",
    // Ctrl-C for the agent must not end it while it holds a lock.
    detached: true,
  });
  child.stdin?.on("error", () => {}).end(input);
  const [status, stdout, stderr] = await Promise.all([
    new Promise((resolve, reject) => child.on("close", resolve).on("error", reject)),
    child.stdout ? buffer(child.stdout) : Buffer.alloc(0),
    child.stderr ? text(child.stderr) : "",
  ]);
  if (status !== 0)
    throw new Error(`git ${words[0]}: ${stderr.split("\n")[0]?.slice(0, 200) || "it stopped"}`);
  return stdout;
}

export type Side = "inside" | "outside";

const DATA = ["objects", "refs", "packed-refs", "logs", "reftable", "shallow", "worktrees"];

/** Makes the folder that git takes its settings from. It has links to the repository's data, and no hooks. */
export function writeCleanFolder(repository: Repository, side: Side, config: string): void {
  const folder = join(repository.state, side);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config"), config);
  for (const name of DATA) symlinkSync(join(repository.gitDir, name), join(folder, name));
}

/** What a private copy needs beside itself. */
export const borrowedMounts = (repository: Repository): Mount[] => [
  { access: "read", path: borrowedObjectsOf(repository), source: join(repository.gitDir, "objects") },
  ...repository.alternates.map((path) => ({ access: "read" as const, path })),
];

export const folderOf = (repository: Repository, side: Side): string =>
  side === "inside" ? privateDirOf(repository) : repository.gitDir;

/** Runs git on the repository or on its private copy. No process ever sees both. */
export function gitOn(
  repository: Repository,
  side: Side,
  words: string[],
  { checkout = "", writes = false, ...options }: GitOptions & { checkout?: string; writes?: boolean } = {},
): Promise<Buffer> {
  const { gitDir, state } = repository;
  const clean = join(state, side);
  return runGit(words, {
    ...options,
    cwd: "/tmp",
    env: { GIT_DIR: join(gitDir, checkout), GIT_COMMON_DIR: clean, GIT_WORK_TREE: "/tmp", ...options.env },
    mounts: [
      { access: "read", path: clean },
      { access: writes ? "write" : "read", path: gitDir, source: folderOf(repository, side) },
      ...borrowedMounts(repository),
    ],
  });
}

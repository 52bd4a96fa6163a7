// A repository that was made inside keeps its history, and loses whatever would make git run a program.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import {
  entriesOf,
  isExact,
  namesIn,
  readPlain,
  readText,
  statOf,
  unlock,
  writePlain,
} from "../hostile-files.ts";
import { isWritable, newStatePath, type RunRecord } from "../record.ts";
import type { Report } from "../report.ts";
import { looksLikeGitFolder } from "../scan.ts";
import { type Entry, formatConfig, isHarmless, isStructure, parseConfig, valuesOf } from "./config.ts";
import { configOf, pathIn } from "./discover.ts";
import { disarmOperations } from "./operations.ts";
import { BORROWED } from "./repository.ts";
import { runGit } from "./run-git.ts";

const MAX_INDEX_BYTES = 512 * 1024 * 1024;

const GIT_ENTRY =
  /^([A-Z_]+|branches|commondir|config(\.worktree)?|description|gc\.\w+|git-daemon-export-ok|gitdir|hooks|index|info|lfs|locked|logs|modules|objects|packed-refs|rebase-(apply|merge)|refs|reftable|remotes|rr-cache|sequencer|shallow|sharedindex\.\w+|worktrees|t\w{6}|shallow_\w+)(\.lock|\.new)?$/;

const isDotGit = (folder: string): boolean => basename(folder).toLowerCase() === ".git";

/** False for an ordinary folder in which something was planted to make git take it for a repository. */
export const isGitsOwn = (folder: string): boolean =>
  isDotGit(folder) || namesIn(folder).every((name) => GIT_ENTRY.test(name));

export const holdsOtherFolders = (folder: string): boolean =>
  !isDotGit(folder) && entriesOf(folder).some((entry) => entry.isDirectory() && !GIT_ENTRY.test(entry.name));

export interface Disarming {
  run: RunRecord;
  report: Report;
  folder: string;
  /** Where git will find the folder, if it is still to be moved there. */
  shownAt: string;
}

async function stripConfig({ run, report, folder, shownAt }: Disarming, name: string): Promise<void> {
  const [path, shown] = [join(folder, name), join(shownAt, name)];
  if (!statOf(path)) return;
  const bytes = readPlain(path);
  // Text that was changed by decoding is not the text that git would read.
  const text = bytes && Buffer.from(bytes.toString()).equals(bytes) ? bytes.toString() : undefined;
  const entries = text === undefined ? undefined : await parseConfig(text).catch(() => undefined);
  if (!bytes || !entries) return report.setAside(path, shown);
  // As for a submodule, the work tree must name this folder in turn. Else a checkout could write anywhere.
  const isOwnWorkTree = ([key, value]: Entry) =>
    key === "core.worktree" &&
    /^(\.\.\/)*(?!.*\.\.)/.test(value) &&
    resolve(pathIn(resolve(shownAt, value, ".git"), "gitdir: ") ?? "/") === shownAt;
  const from = isDotGit(shownAt) ? dirname(shownAt) : shownAt;
  const isKept = (entry: Entry) =>
    isHarmless(entry, { from, home: run.home }) || isStructure(entry) || isOwnWorkTree(entry);
  if (entries.every(isKept)) return;
  const place = report.keepText(path, bytes);
  writePlain(path, formatConfig(entries.filter(isKept)));
  const keys = new Set(entries.filter((entry) => !isKept(entry)).map(([key]) => key));
  report.say(`Took ${listKeys([...keys])} out of ${report.nameOf(shown)}. The whole file is at ${place}`);
}

export const listKeys = (keys: string[]): string =>
  keys
    .slice(0, 5)
    .map((key) => key.slice(0, 80))
    .join(", ") + (keys.length > 5 ? " and more" : "");

/** What `git status` or `git commit` would run. It is cheap, and safe to do while git works in the folder. */
export async function disarmSettings(disarming: Disarming): Promise<void> {
  const { report, folder, shownAt } = disarming;
  const setAside = (name: string) => report.setAside(join(folder, name), join(shownAt, name));
  unlock(folder);
  const common = dirname(dirname(folder));
  const isWorktree =
    basename(dirname(folder)) === "worktrees" && looksLikeGitFolder(common) && isGitsOwn(common);
  if (!isWorktree || readText(join(folder, "commondir")) !== "../..\n") setAside("commondir");
  for (const name of ["hooks", "info", "remotes", "branches"]) {
    unlock(join(folder, name));
    if (statOf(join(folder, name))?.isDirectory() === false) setAside(name);
  }
  const hooks = namesIn(join(folder, "hooks")).filter((name) => !name.endsWith(".sample"));
  for (const name of hooks) setAside(join("hooks", name));
  // These two are an old way to name a remote.
  for (const name of ["remotes", "branches"]) if (namesIn(join(folder, name)).length > 0) setAside(name);
  setAside("info/attributes");
  for (const name of ["config", "config.worktree"]) await stripConfig(disarming, name);
}

/** Git writes through a link, for example a commit's message to where `logs/HEAD` leads. Returns the subfolders. */
export function removeLinks({ report, folder, shownAt }: Omit<Disarming, "run">): string[] {
  const names = [""];
  for (const name of names) {
    unlock(join(folder, name));
    for (const entry of entriesOf(join(folder, name))) {
      const child = join(name, entry.name);
      if (!isExact(entry.name)) throw new Error("a name in it is not valid UTF-8");
      if (entry.isDirectory()) names.push(child);
      else if (!entry.isFile()) report.setAside(join(folder, child), join(shownAt, child));
    }
  }
  return names;
}

/** The next run shows the objects that a repository borrows, so it may borrow only what this one could read. */
function checkAlternates({ run, report, folder, shownAt }: Disarming): void {
  const name = "objects/info/alternates";
  const lines = readText(join(folder, name))?.split("\n").filter(Boolean);
  const known = run.repositories.flatMap(({ gitDir, alternates }) => [
    join(gitDir, "objects"),
    ...alternates,
  ]);
  const paths = lines?.map((line) => resolve(shownAt, "objects", line.replace(`${BORROWED}/`, "/")));
  if (!paths?.every((path) => known.includes(path) || isWritable(run, path)))
    report.setAside(join(folder, name), join(shownAt, name));
  else if (paths.join() !== lines?.join()) writePlain(join(folder, name), `${paths.join("\n")}\n`);
}

/** Git checks a path when it is added, and later writes wherever the index says. */
async function checkIndex({ run, report, folder, shownAt }: Disarming): Promise<void> {
  if (!statOf(join(folder, "index"))) return;
  const scratch = newStatePath(run);
  for (const name of ["objects", "refs"]) mkdirSync(join(scratch, name), { recursive: true });
  const config = await configOf(statOf(join(folder, "commondir")) ? resolve(folder, "../..") : folder);
  const format = valuesOf(config, "extensions.objectformat").at(-1) ?? "sha1";
  const settings: Entry[] = [
    ["core.repositoryformatversion", "1"],
    ["extensions.objectformat", format],
  ];
  writeFileSync(join(scratch, "config"), formatConfig(settings));
  writeFileSync(join(scratch, "HEAD"), "ref: refs/heads/main\n");
  writeFileSync(join(scratch, "index"), readPlain(join(folder, "index"), MAX_INDEX_BYTES) ?? "");
  const paths = await runGit(["ls-files", "--sparse", "-z"], {
    env: { GIT_DIR: scratch },
    mounts: [{ access: "read", path: scratch }],
  }).catch(() => undefined);
  if (!paths || /(^|\0)\/|(^|[\0/])(\.git|\.\.)[\0/]/i.test(paths.toString("latin1")))
    report.setAside(join(folder, "index"), join(shownAt, "index"));
}

export async function disarm(disarming: Disarming): Promise<void> {
  removeLinks(disarming);
  await disarmSettings(disarming);
  disarmOperations(disarming.report, disarming.folder, disarming.shownAt);
  checkAlternates(disarming);
  await checkIndex(disarming);
}

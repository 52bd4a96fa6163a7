// Finds the repositories that the writable folders belong to or hold, and the files that their settings name.
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isWithin } from "../../sandbox/mounts.ts";
import { attempt, identityOf, isExact, namesIn, readText, realPathOf, statOf } from "../hostile-files.ts";
import { isWritable, newStatePath, type RunRecord } from "../record.ts";
import { type Findings, looksLikeGitFolder } from "../scan.ts";
import { addNamed } from "../settings.ts";
import { linksIn, readTree } from "../tree.ts";
import { type Entry, isOn, parseConfig, valuesOf } from "./config.ts";
import type { Checkout, Repository } from "./repository.ts";

const MAX_INCLUDES = 50;

/** Hooks that only run what a file of the project lists, by a word that they hold. */
const HOOK_MANAGERS = {
  husky: [".husky"],
  "pre-commit.com": [".pre-commit-config.yaml"],
  lefthook: ["lefthook", ".lefthook", "lefthook-local", ".lefthook-local"].flatMap((name) =>
    [".yml", ".yaml", ".toml", ".json"].map((ending) => name + ending),
  ),
};

const COMMON_HOOKS = [
  ...["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge"],
  ...["pre-rebase", "post-rewrite", "post-checkout", "pre-push", "pre-auto-gc", "post-index-change"],
  ...["reference-transaction", "applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"],
];

/** The path that a file of git's holds, joined as text, since `..` after a link is for the system to resolve. */
export function pathIn(file: string, prefix = ""): string | undefined {
  const text = readText(file)?.replace(/[\r\n]+$/, "");
  if (!text?.startsWith(prefix) || text.includes("\0") || !isExact(text)) return undefined;
  const path = text.slice(prefix.length);
  return isAbsolute(path) ? path : `${dirname(file)}/${path}`;
}

export const configOf = (gitDir: string): Promise<Entry[]> => parseConfig(readText(join(gitDir, "config")));

/** The repository's folder, given its own or that of one of its worktrees. */
export const commonDirOf = (folder: string): string =>
  basename(dirname(folder)) === "worktrees" && statOf(join(folder, "commondir"))
    ? dirname(dirname(folder))
    : folder;

/** Anyone can write a `.git` file, so it counts only if the folder that it names says the same. */
export async function pointsBack(folder: string, dotGit: string): Promise<boolean> {
  if (commonDirOf(folder) !== folder) return realPathOf(pathIn(join(folder, "gitdir")) ?? "") === dotGit;
  const workTree = valuesOf(await configOf(folder).catch(() => []), "core.worktree").at(-1);
  return workTree !== undefined && realPathOf(resolve(folder, workTree)) === dirname(dotGit);
}

/** The `.git` of a repository above this folder. One that holds the whole home is not shown. */
export function dotGitAbove(folder: string): string | undefined {
  const home = realPathOf(homedir()) ?? homedir();
  for (let above = folder; !isWithin(home, above); above = dirname(above)) {
    const stat = statOf(join(above, ".git"));
    if (stat) return stat.uid === process.getuid?.() ? join(above, ".git") : undefined;
  }
  return undefined;
}

async function gitFolderOf(run: RunRecord, dotGit: string): Promise<string | undefined> {
  if (statOf(dotGit)?.isDirectory()) return looksLikeGitFolder(dotGit) ? dotGit : undefined;
  const folder = realPathOf(pathIn(dotGit, "gitdir: ") ?? dotGit);
  if (!folder || !looksLikeGitFolder(folder)) return undefined;
  return isWritable(run, folder) || (await pointsBack(folder, dotGit)) ? folder : undefined;
}

function alternatesOf(run: RunRecord, gitDir: string): string[] {
  const folders = new Set([join(gitDir, "objects")]);
  for (const folder of folders)
    for (const line of readText(join(folder, "info/alternates"))?.split("\n") ?? []) {
      const path = resolve(folder, line);
      // A link in a writable folder may be an agent's.
      const real = isWritable(run, path) && realPathOf(path) !== path ? undefined : realPathOf(path);
      if (real && basename(real) === "objects") folders.add(real);
    }
  return [...folders].slice(1);
}

export function addRepository(run: RunRecord, folder: string, workTree?: string): Repository {
  const gitDir = commonDirOf(folder);
  let repository = run.repositories.find((known) => known.gitDir === gitDir);
  if (!repository) {
    repository = {
      ...{ gitDir, identity: identityOf(gitDir) ?? "", state: newStatePath(run), checkouts: [] },
      ...{ alternates: alternatesOf(run, gitDir), relativeHooks: [], managedHooks: [], digests: {} },
      objectFormat: "sha1",
      worktrees: namesIn(join(gitDir, "worktrees")).map((name) => join("worktrees", name)),
      ...{ hasReftable: false, isPartial: false, isSparse: false, isCopied: false },
    };
    run.repositories.push(repository);
  }
  const checkout: Checkout = { name: relative(gitDir, folder), workTree };
  if (workTree && !isWritable(run, workTree))
    checkout.parts = run.folders
      .filter((part) => isWithin(part, workTree))
      .map((part) => relative(workTree, part));
  if (!repository.checkouts.some(({ name }) => name === checkout.name)) repository.checkouts.push(checkout);
  return repository;
}

const fromHome = (path: string): string => path.replace(/^~(?=\/)/, homedir());

/** The entries of these files and of all that they include, on whatever condition. Each file becomes a setting. */
async function followIncludes(run: RunRecord, first: string[]): Promise<Entry[]> {
  const files = new Set(first);
  const entries: Entry[] = [];
  for (const file of files) {
    addNamed(run, file);
    const text = attempt(() => (statSync(file).isFile() ? readFileSync(file, "utf8") : ""));
    for (const [key, value] of await parseConfig(text).catch(() => [])) {
      entries.push([key, value]);
      if (/^include(if\..+)?\.path$/.test(key) && files.size < MAX_INCLUDES)
        files.add(resolve(dirname(file), fromHome(value)));
    }
  }
  return entries;
}

/** Returns the files of a checkout that these hooks run. */
function nameHooks(run: RunRecord, folder: string, workTree: string): string[] {
  addNamed(run, folder);
  const real = realPathOf(folder) ?? folder;
  if (run.folders.includes(real)) for (const hook of COMMON_HOOKS) addNamed(run, join(real, hook));
  else for (const link of linksIn(real, readTree(real))) addNamed(run, link);
  const hooks = namesIn(real).filter((name) => COMMON_HOOKS.includes(name));
  const text = folder + hooks.map((name) => readText(join(real, name))).join();
  const files = Object.entries(HOOK_MANAGERS).flatMap(([word, names]) => (text.includes(word) ? names : []));
  for (const name of files) addNamed(run, join(workTree, name));
  return files;
}

async function readSettings(
  run: RunRecord,
  repository: Repository,
  personal: Promise<Entry[]>,
): Promise<void> {
  const { gitDir, checkouts } = repository;
  const files = [
    join(gitDir, "config"),
    ...checkouts.map(({ name }) => join(gitDir, name, "config.worktree")),
  ];
  const [own, global] = await Promise.all([followIncludes(run, files), personal]);
  if (valuesOf(own, "extensions.objectformat").includes("sha256")) repository.objectFormat = "sha256";
  repository.hasReftable = valuesOf(own, "extensions.refstorage").includes("reftable");
  repository.isPartial = own.some(([key]) => /\.(promisor|partialclone)$/.test(key));
  repository.isSparse = isOn(own, "core.sparsecheckout");
  const pathsIn = (key: string) => valuesOf([...global, ...own], key).map(fromHome);
  repository.relativeHooks = pathsIn("core.hookspath").filter((path) => !isAbsolute(path));
  const monitors = pathsIn("core.fsmonitor").filter((value) => value.includes("/"));
  for (const { workTree = gitDir } of checkouts) {
    for (const folder of [join(gitDir, "hooks"), ...pathsIn("core.hookspath")])
      repository.managedHooks.push([folder, nameHooks(run, resolve(workTree, folder), workTree)]);
    for (const file of [...monitors, ...pathsIn("core.attributesfile"), join(gitDir, "info/attributes")])
      addNamed(run, resolve(workTree, file));
  }
}

/** Adds to `run.repositories` and `run.named`. */
export async function discoverRepositories(run: RunRecord, found: Findings): Promise<void> {
  const dotGits = [
    ...new Set([...found.dotGits, ...run.folders.flatMap((folder) => dotGitAbove(folder) ?? [])]),
  ];
  const folders = await Promise.all(dotGits.map((dotGit) => gitFolderOf(run, dotGit)));
  for (const [index, dotGit] of dotGits.entries())
    if (folders[index]) addRepository(run, folders[index], dirname(dotGit));
  // Folders of other names are mostly the data of tests, which must be shown as they are.
  for (const folder of found.gitFolders)
    if (folder.endsWith(".git") || run.folders.includes(folder)) addRepository(run, folder);

  const { GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } = process.env;
  const personal = followIncludes(run, [
    "/etc/gitconfig",
    join(XDG_CONFIG_HOME || join(homedir(), ".config"), "git/config"),
    resolve(GIT_CONFIG_GLOBAL || join(homedir(), ".gitconfig")),
  ]);
  await Promise.all(run.repositories.map((repository) => readSettings(run, repository, personal)));
  run.relativeHooks = valuesOf(await personal, "core.hookspath").filter(
    (path) => !isAbsolute(fromHome(path)),
  );
}

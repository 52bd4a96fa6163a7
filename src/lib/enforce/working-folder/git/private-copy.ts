// Makes the git folder that the sandbox sees: the refs, the index and the settings, with the objects borrowed.
import { closeSync, fstatSync, mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin, type Mount } from "../../sandbox/mounts.ts";
import { namesIn, openPlain, readPlain, readText, realPathOf } from "../hostile-files.ts";
import { digestAt, readTree, writeTree } from "../tree.ts";
import {
  type Entry,
  formatConfig,
  parseConfig,
  withoutCredentials,
  withoutUrlCredentials,
} from "./config.ts";
import { configOf } from "./discover.ts";
import {
  asBytes,
  baseListingFile,
  heldTest,
  type Listing,
  listIndex,
  parseListing,
  skipInWorkTree,
} from "./index-entries.ts";
import { OPERATIONS } from "./operations.ts";
import { isHead, type Refs, readHead, readRefs, targetOf } from "./refs.ts";
import { borrowedObjectsOf, type Checkout, privateDirOf, type Repository } from "./repository.ts";
import { borrowedMounts, gitOn, writeCleanFolder } from "./run-git.ts";

/** What runs, or leads git to other settings. A change to these never comes back, and is reported. */
export const NEVER_RETURNED = ["hooks", "info/attributes", "config.worktree", "commondir"];

export const STASH_LOG = "logs/refs/stash";
const SPARSE_SETTINGS = "outturn-sparse";

export const baseRefsFile = ({ state }: Repository): string => join(state, "refs.json");
export const baseConfigFile = ({ state }: Repository): string => join(state, "config");
export const baseStashFile = ({ state }: Repository): string => join(state, "stash");

function write(repository: Repository, name: string, content: string | Buffer): void {
  const path = join(privateDirOf(repository), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

function copy(repository: Repository, name: string): void {
  const source = realPathOf(join(repository.gitDir, name));
  if (source) writeTree(join(privateDirOf(repository), name), readTree(source));
}

/** It keeps the time, by which git knows which entries to check again. */
function copyIndex(repository: Repository, name: string): void {
  const file = openPlain(join(repository.gitDir, name));
  if (file === undefined) return;
  try {
    write(repository, name, readFileSync(file));
    const { atime, mtime } = fstatSync(file);
    utimesSync(join(privateDirOf(repository), name), atime, mtime);
  } finally {
    closeSync(file);
  }
}

/** `git pull URL` leaves the URL in the log. */
function copyLog(repository: Repository, name: string): string {
  const log = withoutUrlCredentials(readPlain(join(repository.gitDir, name))?.toString("latin1") ?? "");
  if (log) write(repository, name, Buffer.from(log, "latin1"));
  return log;
}

/** A reftable has no file to copy, so git is asked for the stashes. */
async function copyStashes(repository: Repository, refs: Refs): Promise<string> {
  if (!repository.hasReftable || !refs.has("refs/stash")) return copyLog(repository, STASH_LOG);
  const format = "--format=%H %H %cn <%ce> %ct +0000%x09%gs";
  const newestFirst = await gitOn(repository, "outside", [
    "log",
    "--walk-reflogs",
    format,
    "refs/stash",
    "--",
  ]);
  const log = `${String(newestFirst).trimEnd().split("\n").reverse().join("\n")}\n`;
  write(repository, STASH_LOG, log);
  return log;
}

function writeCleanFolders(repository: Repository, config: Entry[]): void {
  const common: Entry[] = [
    ["core.repositoryformatversion", "1"],
    ["core.logallrefupdates", String(repository.checkouts.some(({ workTree }) => workTree))],
    ["core.fsync", "committed"],
    ...config.filter(([key]) => key === "core.sharedrepository"),
    ["extensions.objectformat", repository.objectFormat],
  ];
  const storage: Entry[] = repository.hasReftable ? [["extensions.refstorage", "reftable"]] : [];
  writeCleanFolder(repository, "inside", formatConfig(common));
  writeCleanFolder(repository, "outside", formatConfig([...common, ...storage]));
}

function writeRefFiles(repository: Repository, refs: Refs): void {
  const packed: string[] = [];
  for (const [name, value] of refs)
    if (isHead(name) || targetOf(value)) write(repository, name, `${value}\n`);
    else packed.push(`${value} ${name}\n`);
  write(repository, "packed-refs", packed.join(""));
  writeFileSync(baseRefsFile(repository), JSON.stringify([...refs]));
}

async function copyCheckout(repository: Repository, { name }: Checkout): Promise<void> {
  for (const file of namesIn(join(repository.gitDir, name)))
    if (/^(index$|sharedindex\.)/.test(file)) copyIndex(repository, join(name, file));
  for (const file of [...OPERATIONS, "info/sparse-checkout"]) copy(repository, join(name, file));
  copyLog(repository, join(name, "logs/HEAD"));
  const config = await parseConfig(readText(join(repository.gitDir, name, "config.worktree")));
  if (config.length > 0)
    write(repository, join(name, "config.worktree"), formatConfig(withoutCredentials(config)));
}

/** Git must know of the other worktrees, or it would check out their branches. Locked, it does not prune them. */
async function describeWorktrees(repository: Repository): Promise<void> {
  for (const name of ["", ...repository.worktrees]) {
    const head = await readHead(repository, "outside", name);
    if (!head && !name) throw new Error("its HEAD is not valid");
    if (!head) continue;
    write(repository, join(name, "HEAD"), `${head}\n`);
    if (!name) continue;
    write(repository, join(name, "commondir"), "../..\n");
    copy(repository, join(name, "gitdir"));
    if (!repository.checkouts.some((checkout) => checkout.name === name))
      write(repository, join(name, "locked"), "outside the sandbox\n");
  }
}

const literal = (path: string): string => path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?");

const pathsIn = ({ workTree }: Checkout, mounts: Mount[]): string[] =>
  mounts.flatMap(({ path }) => (workTree && isWithin(path, workTree) && relative(workTree, path)) || []);

const isTracked = (listing: Listing, path: string): boolean =>
  ["\0", "/"].some((end) => listing.includes(`\t${asBytes(path)}${end}`));

/** A mount cannot be removed, which would make `git stash -u` and `git clean` fail half way. */
function ignoreUntracked(
  repository: Repository,
  checkout: Checkout,
  listing: Listing,
  settings: Mount[],
): void {
  const paths = pathsIn(checkout, settings).filter((path) => !isTracked(listing, path));
  const earlier = readText(join(privateDirOf(repository), "info/exclude")) ?? "";
  write(repository, "info/exclude", [earlier, ...paths.map((path) => `/${literal(path)}`), ""].join("\n"));
}

/** A sparse checkout lets git change commits around files that it cannot write. Returns the setting for it. */
async function holdFiles(repository: Repository, checkout: Checkout, listing: Listing, readOnly: Mount[]) {
  const { name, workTree, parts } = checkout;
  if (!workTree || (repository.isSparse && !parts)) return [];
  checkout.held = pathsIn(checkout, readOnly).filter((path) => isTracked(listing, path));
  if (!parts && checkout.held.length === 0) return [];
  const shown = parts?.map((part) => `/${literal(part)}\n`) ?? ["/*\n"];
  const patterns = [...shown, ...checkout.held.map((path) => `!/${literal(path)}\n`)];
  write(repository, join(name, "info/sparse-checkout"), patterns.join(""));
  const settings: Entry[] = [
    ["core.sparsecheckout", "true"],
    ["core.sparsecheckoutcone", "false"],
    ["sparse.expectfilesoutsideofpatterns", "true"],
  ];
  write(repository, SPARSE_SETTINGS, formatConfig(settings));
  const paths = parts ? [...parseListing(listing).entries.keys()] : heldPathsIn(listing, checkout.held);
  await skipInWorkTree(repository, "inside", checkout, paths.filter(heldTest(checkout)));
  // On this condition, so that a new worktree is whole.
  return [
    [`includeif.gitdir:${literal(join(repository.gitDir, name))}.path`, SPARSE_SETTINGS] satisfies Entry,
  ];
}

const heldPathsIn = (listing: Listing, held: string[]): string[] =>
  held.flatMap(
    (path) => listing.match(new RegExp(`(?<=\t)${RegExp.escape(asBytes(path))}[^\0]*`, "g")) ?? [],
  );

/** Returns its mounts, and what each checkout tracks. `settings` are the mounts in the work trees. */
export async function makePrivateCopy(repository: Repository, settings: Mount[]) {
  const { gitDir, checkouts } = repository;
  const folder = privateDirOf(repository);
  const config = await configOf(gitDir);
  writeCleanFolders(repository, config);
  for (const name of ["refs/heads", "refs/tags", "objects/pack", "hooks"])
    mkdirSync(join(folder, name), { recursive: true });
  const borrowed = [borrowedObjectsOf(repository), ...repository.alternates];
  write(repository, "objects/info/alternates", `${borrowed.join("\n")}\n`);
  for (const name of ["hooks", "info/attributes", "info/exclude", "shallow"]) copy(repository, name);
  await describeWorktrees(repository);
  for (const checkout of checkouts) await copyCheckout(repository, checkout);

  const [refs, listings] = await Promise.all([
    readRefs(repository, "outside"),
    Promise.all(checkouts.map((checkout) => listIndex(repository, "inside", checkout))),
  ]);
  writeRefFiles(repository, refs);
  writeFileSync(baseStashFile(repository), await copyStashes(repository, refs));
  const shown = withoutCredentials(config).filter(([key]) => key !== "extensions.refstorage");
  const tracked = new Map(checkouts.map((checkout, index) => [checkout, listings[index] ?? ""]));
  for (const [checkout, listing] of tracked) {
    writeFileSync(baseListingFile(repository, checkout), listing, "latin1");
    ignoreUntracked(repository, checkout, listing, settings);
    const readOnly = settings.filter(({ access }) => access === "read");
    shown.push(...(await holdFiles(repository, checkout, listing, readOnly)));
    for (const name of [...OPERATIONS, ...NEVER_RETURNED].map((file) => join(checkout.name, file)))
      repository.digests[name] = digestAt(join(folder, name));
  }
  for (const name of NEVER_RETURNED) repository.digests[name] ??= digestAt(join(folder, name));
  write(repository, "config", formatConfig(shown));
  writeFileSync(baseConfigFile(repository), formatConfig(shown));
  repository.isCopied = true;

  const mounts: Mount[] = [{ access: "write", path: gitDir, source: folder }, ...borrowedMounts(repository)];
  return { mounts, tracked };
}

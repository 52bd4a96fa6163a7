// Finds what appeared in the writable folders, where no mount could be, and disarms it.
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../sandbox/mounts.ts";
import { disarm, disarmSettings, isGitsOwn } from "./git/disarm.ts";
import { pathIn, pointsBack } from "./git/discover.ts";
import { asBytes, listIndex, parseListing, skipInWorkTree } from "./git/index-entries.ts";
import { entriesOf, identityOf, realPathOf, statOf, unlock } from "./hostile-files.ts";
import { isSettingName } from "./names.ts";
import { isInRepository, isWritable, type RunRecord } from "./record.ts";
import type { Report } from "./report.ts";
import { type Findings, looksLikeGitFolder, scan } from "./scan.ts";
import { checkNamed, checkSetting, isKnown } from "./settings.ts";

type Candidates = Pick<Findings, "settings" | "dotGits" | "gitFolders">;

const isKnownRepository = (run: RunRecord, folder: string): boolean =>
  run.repositories.some(({ gitDir, identity }) => gitDir === folder && identity === identityOf(folder));

/** Returns the settings that it set aside. */
async function check(
  run: RunRecord,
  report: Report,
  found: Candidates,
  { isThorough, inUse }: { isThorough: boolean; inUse: string[] },
): Promise<string[]> {
  const carefully = (path: string, work: () => unknown) =>
    Promise.try(work).catch((error) => report.failed(`disarm ${report.nameOf(path)}`, error));
  const isPersons = (path: string) => isKnownRepository(run, path) || isKnown(run, path);
  const isPartOfKnown = (folder: string) =>
    run.repositories.some(
      ({ gitDir }) => /^(modules|worktrees)\//.test(relative(gitDir, folder)) && isPersons(gitDir),
    );
  const seen = new Set<string>();

  async function checkGitFolder(folder: string): Promise<void> {
    if (seen.has(folder) || isPersons(folder)) return;
    seen.add(folder);
    if (!isGitsOwn(folder)) return report.setAside(join(folder, "HEAD"));
    const disarming = { run, report, folder, shownAt: folder };
    if (isThorough) await disarm(disarming).catch(() => report.setAside(folder));
    else await disarmSettings(disarming);
    if (statOf(join(folder, "commondir"))) await checkGitFolder(dirname(dirname(folder)));
  }

  async function checkDotGit(path: string): Promise<void> {
    const stat = statOf(path);
    if (!stat || realPathOf(dirname(path)) !== dirname(path) || isKnown(run, path)) return;
    if (stat.isDirectory()) return checkGitFolder(path);
    const named = pathIn(path, "gitdir: ");
    const folder = named && realPathOf(named);
    const isGit = folder && looksLikeGitFolder(folder);
    // That of a new worktree or submodule leads nowhere until git has made it, or until the end of the run.
    const isLive = inUse.some((used) => isWithin(path, used));
    if (isLive && (stat.size === 0 || (named && !isGit && !existsSync(`${named}/HEAD`)))) return;
    if (isGit && isPartOfKnown(folder)) {
      if (await pointsBack(folder, path)) return;
    } else if (isGit && isWritable(run, folder) && !isInRepository(run, folder) && !isPersons(folder))
      return checkGitFolder(folder);
    const wasThere = run.settings.some((known) => known.path === path);
    if (wasThere) checkSetting(run, report, path);
    else report.setAside(path);
  }

  const removed: string[] = [];
  for (const path of found.settings)
    await carefully(path, () => checkSetting(run, report, path) && removed.push(path));
  for (const path of run.named)
    if (isWritable(run, path)) await carefully(path, () => checkNamed(run, report, path));
  for (const path of found.dotGits) await carefully(path, () => checkDotGit(path));
  for (const path of found.gitFolders) await carefully(path, () => checkGitFolder(path));
  return removed;
}

/** The folders that are not inside another of them. */
export const outermost = (folders: string[]): string[] =>
  folders.filter((folder) => !folders.some((other) => other !== folder && isWithin(folder, other)));

function nameHooksOfNewRepositories(run: RunRecord, dotGits: string[]): void {
  const known = run.repositories.flatMap(({ checkouts }) => checkouts.map(({ workTree }) => workTree));
  for (const dotGit of dotGits.filter((path) => !known.includes(dirname(path)) && !isKnown(run, path)))
    for (const hooks of run.relativeHooks) {
      const path = resolve(dirname(dotGit), hooks);
      if (isWithin(dirname(path), dirname(dotGit))) run.named.push(path);
    }
}

/** `inUse` are the folders of runs that are still going, whose new worktrees must be left alone. */
export async function sweepAll(run: RunRecord, report: Report, inUse: string[]): Promise<void> {
  const known = new Set([
    ...run.settings.map(({ path }) => path),
    ...run.repositories.map(({ gitDir }) => gitDir),
  ]);
  const isOpen = (folder: string) => run.folders.includes(folder) && !isKnownRepository(run, folder);
  const skip = (folder: string) =>
    folder === run.home ||
    (known.has(folder) && !isOpen(folder) && (isKnownRepository(run, folder) || isKnown(run, folder)));
  const found = scan(outermost(run.folders), { thorough: true, skip });
  nameHooksOfNewRepositories(run, found.dotGits);
  await check(run, report, found, { isThorough: true, inUse });
  const identities = new Set(run.settings.map(({ identity }) => identity));
  for (const path of found.misnamed) if (!identities.has(identityOf(path) ?? "")) report.setAside(path);
  // The agent's private home is there, and nothing in it is disarmed.
  for (const link of found.links) if (isWithin(realPathOf(link) ?? "", run.home)) report.setAside(link);
  for (const folder of found.unreadable)
    if (statOf(folder)?.uid === process.getuid?.() || !statOf(folder))
      report.failed(`check ${report.nameOf(folder).slice(0, 200)}`, "it cannot be read");
}

/** Looks only where an open editor or a shell prompt does: at each folder's top, just below it, and in submodules. */
export async function sweepTop(run: RunRecord, report: Report): Promise<void> {
  const found: Candidates = {
    settings: [],
    dotGits: run.submodules.map((folder) => join(folder, ".git")),
    gitFolders: [],
  };
  for (const root of run.folders.filter((folder) => !isKnownRepository(run, folder))) {
    if (((statOf(root)?.mode ?? 0o500) & 0o500) !== 0o500) unlock(root);
    const folders = [root];
    for (const entry of entriesOf(root)) {
      const name = entry.name.toLowerCase();
      if (isSettingName(name)) found.settings.push(join(root, entry.name));
      else if (entry.isDirectory() && name !== ".git") folders.push(join(root, entry.name));
    }
    found.dotGits.push(...folders.map((folder) => join(folder, ".git")));
    found.gitFolders.push(...folders.filter(looksLikeGitFolder));
  }
  for (const path of await check(run, report, found, { isThorough: false, inUse: run.folders }))
    await hideRemoval(run, path).catch(() => {});
}

/** If a checkout brought the setting, git inside must not see it as deleted, or the next commit would delete it. */
async function hideRemoval(run: RunRecord, path: string): Promise<void> {
  for (const repository of run.repositories.filter(({ isCopied }) => isCopied))
    for (const checkout of repository.checkouts) {
      if (!checkout.workTree || !isWithin(path, checkout.workTree)) continue;
      const name = asBytes(relative(checkout.workTree, path));
      const { entries } = parseListing(await listIndex(repository, "inside", checkout));
      const tracked = [...entries.keys()].filter((file) => isWithin(file, name));
      await skipInWorkTree(repository, "inside", checkout, tracked);
    }
}

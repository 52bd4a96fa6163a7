// Works out the mounts for the start of a run, and records what was there.
import { mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { messageOf } from "../../base/errors.ts";
import type { Mount } from "../sandbox/mounts.ts";
import { holdsOtherFolders } from "./git/disarm.ts";
import { discoverRepositories } from "./git/discover.ts";
import { protectInPlace } from "./git/in-place.ts";
import { asBytes, type Listing, submodulesIn } from "./git/index-entries.ts";
import { makePrivateCopy } from "./git/private-copy.ts";
import { type Checkout, privateDirOf, type Repository } from "./git/repository.ts";
import { identityOf, namesIn, realPathOf, statOf } from "./hostile-files.ts";
import { SETTING_NAMES, TOP_LEVEL_SETTINGS } from "./names.ts";
import { isInRepository, isWritable, newStatePath, type RunRecord } from "./record.ts";
import type { Report } from "./report.ts";
import { scan } from "./scan.ts";
import { addNamed, coverSetting, coverSettings, hasPrivateCopies, isCovered, remember } from "./settings.ts";
import { outermost } from "./sweep.ts";

function readOnly(run: RunRecord, path: string): Mount {
  remember(run, path);
  return { access: "read", path };
}

/** A mount point cannot be renamed. So mounting the folders above a path keeps another from taking its place. */
function pinsFor(run: RunRecord, paths: string[]): Mount[] {
  const pins = new Set<string>();
  for (const path of paths.filter(statOf))
    for (let above = dirname(path); isWritable(run, above); above = dirname(above))
      if (!run.folders.includes(above) && !isCovered(run, above) && !isInRepository(run, above))
        pins.add(above);
  return [...pins].map((path) => ({ access: "write", path }));
}

/** `git status` would run git in the empty folder of a submodule, as soon as a `.git` appeared there. */
function coverEmptySubmodules(run: RunRecord, tracked: Map<Checkout, Listing>): Mount[] {
  const folders = [...tracked].flatMap(([{ workTree }, listing]) =>
    workTree ? submodulesIn(listing).map((name) => join(workTree, name)) : [],
  );
  run.submodules = [...new Set(folders)].filter((path) => isWritable(run, path) && !isCovered(run, path));
  const isEmpty = (path: string) =>
    realPathOf(path) === path && statOf(path)?.isDirectory() && namesIn(path).length === 0;
  return run.submodules.filter(isEmpty).map((path) => {
    const source = newStatePath(run);
    mkdirSync(source);
    run.deferred.push({ from: source, to: path });
    return { access: "write", path, source };
  });
}

async function coverRepositories(run: RunRecord, report: Report, settings: Mount[]): Promise<Mount[]> {
  if (!hasPrivateCopies()) return run.repositories.flatMap(protectInPlace);
  const tracked = new Map<Checkout, Listing>();
  const isTracked = (folder: string) =>
    [...tracked].some(
      ([{ workTree }, listing]) =>
        workTree && listing.includes(`\t${asBytes(relative(workTree, folder))}/HEAD\0`),
    );

  async function cover(repository: Repository): Promise<Mount[]> {
    const { gitDir } = repository;
    if (isTracked(gitDir)) return [{ access: "read", path: gitDir }];
    try {
      // A copy would hide them, and what was written there would be lost.
      if (isWritable(run, gitDir) && holdsOtherFolders(gitDir))
        throw new Error("it holds folders that are not git's");
      const copy = await makePrivateCopy(repository, settings);
      for (const [checkout, listing] of copy.tracked) tracked.set(checkout, listing);
      // Git LFS checks its files against their ids itself, and they are too large to copy.
      const large = join(gitDir, "lfs");
      if (statOf(large)?.isDirectory()) return [...copy.mounts, { access: "write", path: large }];
      run.deferred.push({ from: join(privateDirOf(repository), "lfs"), to: large });
      return copy.mounts;
    } catch (error) {
      report.say(
        `${report.nameOf(gitDir)} was read-only, since it could not be copied (${messageOf(error)}).`,
      );
      const config = join(gitDir, "config");
      const hidden: Mount[] = statOf(config)?.isFile() ? [{ access: "none", path: config }] : [];
      return [{ access: "read", path: gitDir }, ...hidden];
    }
  }

  // Bare ones last, since they may be files of another.
  const { working = [], bare = [] } = Object.groupBy(run.repositories, ({ checkouts }) =>
    checkouts.some(({ workTree }) => workTree) ? "working" : "bare",
  );
  const mounts = [...(await Promise.all(working.map(cover))), ...(await Promise.all(bare.map(cover)))];
  return [...mounts.flat(), ...coverEmptySubmodules(run, tracked)];
}

export async function protect(run: RunRecord, report: Report): Promise<Mount[]> {
  const found = scan(outermost(run.folders), { skip: (folder) => folder === run.home });
  await discoverRepositories(run, found);
  const topLevel = [...TOP_LEVEL_SETTINGS, ...(hasPrivateCopies() ? [] : SETTING_NAMES)];
  for (const folder of run.folders.filter((path) => statOf(path)?.isDirectory()))
    for (const name of topLevel) addNamed(run, join(folder, name));

  const gitDirs = run.repositories.map(({ gitDir }) => gitDir);
  const others = [...found.dotGits, ...found.gitFolders].filter((path) => !gitDirs.includes(path));
  const mounts = [
    ...others.flatMap((path) =>
      statOf(path)?.isDirectory() ? readOnly(run, path) : coverSetting(run, path),
    ),
    ...coverSettings(run, found.settings),
    ...found.unreadable.filter(statOf).map((path) => readOnly(run, path)),
  ];
  for (const path of found.misnamed)
    run.settings.push({ path: String(path), identity: identityOf(path) ?? "" });
  mounts.push(...(await coverRepositories(run, report, mounts)));

  const pinned = [...found.dotGits, ...gitDirs, ...run.named, ...run.deferred.map(({ to }) => to)];
  return [...(hasPrivateCopies() ? pinsFor(run, pinned) : []), ...mounts];
}

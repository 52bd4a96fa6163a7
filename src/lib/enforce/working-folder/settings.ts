// Settings that exist at the start: a folder is replaced by a private copy, and a file is read-only.
import { mkdirSync, readlinkSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { isWithin, type Mount } from "../sandbox/mounts.ts";
import { attempt, identityOf, move, namesIn, readPlain, statOf, writePlain } from "./hostile-files.ts";
import { workFolderIn } from "./names.ts";
import { isInRepository, isWritable, newStatePath, type RunRecord, type Setting } from "./record.ts";
import type { Report } from "./report.ts";
import { digestAt, digestOf, linksIn, readTree, writeTree } from "./tree.ts";

/** Only Linux can show one folder in the place of another. */
export const hasPrivateCopies = (): boolean => process.platform !== "darwin";

const MAX_LINKS = 40;

/** Each link on the way to a path, and last the place where it ends, which need not exist. */
function placesOnWayTo(path: string): string[] {
  const links: string[] = [];
  const names = path.split(sep).reverse();
  let current: string = sep;
  for (let name = names.pop(); name !== undefined && links.length < MAX_LINKS; name = names.pop()) {
    const next = join(current, name);
    const target = statOf(next)?.isSymbolicLink() && attempt(() => readlinkSync(next));
    if (target) {
      links.push(next);
      names.push(...target.split(sep).reverse());
      if (isAbsolute(target)) current = sep;
    } else current = next;
  }
  return [...links, current];
}

/** Makes settings of a path that git or a link names, and of the links on the way. */
export function addNamed(run: RunRecord, path: string): void {
  for (const place of placesOnWayTo(path)) {
    if (
      isWritable(run, place) &&
      !run.folders.includes(place) &&
      !isInRepository(run, place) &&
      !run.named.includes(place)
    )
      run.named.push(place);
  }
}

const workFolderOf = (path: string) => workFolderIn(basename(path).toLowerCase());

/** Records a path as the person's own. */
export function remember(run: RunRecord, path: string): Setting {
  const setting = { path, identity: identityOf(path) ?? "" };
  run.settings.push(setting);
  return setting;
}

export function coverSetting(run: RunRecord, path: string): Mount[] {
  const stat = statOf(path);
  if (!stat) return hasPrivateCopies() ? [] : [{ access: "read", path }];
  const work = workFolderOf(path);
  const tree = isWithin(run.home, path) ? undefined : readTree(path, work);
  const links = linksIn(path, tree);
  const setting = Object.assign(remember(run, path), {
    digest: tree && digestOf(tree),
    hasLinks: links.length > 0,
  });
  for (const link of links) addNamed(run, link);
  // A link cannot be mounted over. If it is replaced, the sweep finds that.
  if (stat.isSymbolicLink()) return [];

  const workPath = work && join(path, work);
  const hasWork = workPath && statOf(workPath)?.isDirectory();
  const workMounts: Mount[] = hasWork ? [{ access: "write", path: workPath }] : [];
  if (stat.isFile() && tree) {
    setting.backup = newStatePath(run);
    writeTree(setting.backup, tree);
  }
  if (!stat.isDirectory() || !tree || !hasPrivateCopies()) return [{ access: "read", path }, ...workMounts];

  setting.privateCopy = newStatePath(run);
  mkdirSync(setting.privateCopy);
  writeTree(setting.privateCopy, tree);
  if (workPath && !hasWork) run.deferred.push({ from: join(setting.privateCopy, work), to: workPath });
  return [{ access: "write", path, source: setting.privateCopy }, ...workMounts];
}

/** Covers these, and all that is named, which grows as links are found. A folder given to `--write` is left open. */
export function coverSettings(run: RunRecord, found: string[]): Mount[] {
  const covered: string[] = [];
  const mounts: Mount[] = [];
  const cover = (path: string) => {
    if (run.folders.includes(path) || covered.includes(path)) return;
    covered.push(path);
    mounts.push(...coverSetting(run, path));
  };
  for (const path of found) cover(path);
  for (const path of run.named) if (!isCovered(run, path)) cover(path);
  return mounts;
}

/** Whether it is a setting, or lies in one. */
export function isCovered(run: RunRecord, path: string): boolean {
  return run.settings.some((setting) => {
    const work = workFolderOf(setting.path);
    return isWithin(path, setting.path) && !(work && isWithin(path, join(setting.path, work)));
  });
}

/** Whether it was there at the start, under this name. A renamed parent does not change that. */
export function isKnown(run: RunRecord, path: string): boolean {
  const identity = identityOf(path);
  return run.settings.some(
    (known) =>
      known.identity === identity && (known.path === path || (!known.hasLinks && isMoved(known, path))),
  );
}

const isMoved = (known: Setting, path: string): boolean =>
  basename(known.path) === basename(path) && identityOf(known.path) !== known.identity;

/** Whether it holds just what one of the person's settings held, as in a new worktree of the same project. */
function isSameAsKnown(run: RunRecord, path: string): boolean {
  const digest = digestAt(path, workFolderOf(path));
  const isCounterpart = (known: Setting) =>
    known.path === path ||
    (!known.hasLinks && run.folders.some((folder) => path.endsWith(sep + relative(folder, known.path))));
  return (
    digest !== undefined && run.settings.some((known) => known.digest === digest && isCounterpart(known))
  );
}

/** Sets a setting aside unless it is the person's, and says whether it did. */
export function checkSetting(run: RunRecord, report: Report, path: string): boolean {
  const stat = statOf(path);
  if (!stat || run.folders.includes(path) || isKnown(run, path) || isSameAsKnown(run, path)) return false;
  const work = workFolderOf(path);
  if (stat.isDirectory()) {
    const others = namesIn(path).filter((name) => name !== work || !statOf(join(path, name))?.isDirectory());
    if (work && statOf(join(path, work))?.isDirectory()) {
      for (const name of others) report.setAside(join(path, name));
      return others.length > 0;
    }
  }
  report.setAside(path);
  const backup = run.settings.find((known) => known.path === path)?.backup;
  const content = backup && readPlain(backup);
  if (content) {
    writePlain(path, content, statSync(backup).mode);
    report.say(`Put back ${report.nameOf(path)} as it was at the start.`);
  }
  return true;
}

/** A named path can also be taken over by a link in the place of a folder above it. */
export function checkNamed(run: RunRecord, report: Report, path: string): void {
  let place = path;
  for (let above = dirname(path); isWritable(run, above); above = dirname(above)) {
    if (run.settings.some((known) => known.path === above && isKnown(run, above)) && isCovered(run, path))
      return;
    if (statOf(above)?.isSymbolicLink()) place = above;
  }
  checkSetting(run, report, place);
}

/** Keeps the private copies that were changed. */
export function keepChangedCopies(run: RunRecord, report: Report): void {
  for (const { path, privateCopy, digest } of run.settings) {
    if (!privateCopy || !statOf(privateCopy) || digestAt(privateCopy, workFolderOf(path)) === digest)
      continue;
    const place = report.placeFor(path);
    move(privateCopy, place);
    report.say(`${report.nameOf(path)} is as it was. The copy that was changed inside is at ${place}`);
  }
}

// Lists a folder. This reads names and times, opens no file and follows no link, so it needs no sandbox.
import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { applySizeLimits, hasGeneratedName, isInGit, isMarker, MAX_ENTRIES } from "./left-out.ts";
import { type Entry, onDisk, type State } from "./state.ts";

/** Longer than a tick of the kernel's clock, or of a file system that keeps only whole seconds. */
const tickOf = (time: number): number => (time % 1000 === 0 ? 2100 : 25);

function entryAt(file: string | Buffer, startedAt: number): Entry | undefined {
  const stat = lstatSync(file, { throwIfNoEntry: false });
  if (!stat) return undefined;
  const mode = stat.mode & 0o7777;
  if (stat.isFile()) {
    const { size, ino: inode, mtimeMs: mtime, ctimeMs: ctime } = stat;
    const entry: Entry = { type: "file", mode, size, inode, mtime, ctime };
    if (ctime > startedAt - tickOf(ctime)) entry.racy = true;
    return entry;
  }
  if (stat.isDirectory()) return { type: "folder", mode };
  if (stat.isSymbolicLink()) return { type: "link", mode: 0, content: readlinkSync(file, "latin1") };
  return { type: "other", mode, leftOut: "special" };
}

interface Extent {
  isSkipped(path: string): boolean;
  /** Further paths to list, which lie outside the folder. */
  also: string[];
}

/**
 * The files have no content yet. A folder that `previous` covered stays covered, so that a run cannot hide one
 * by planting a marker in it, or by making many files elsewhere.
 */
export function scan(folder: string, previous: State, { isSkipped, also }: Extent): State {
  const state: State = new Map();
  const startedAt = Date.now();
  const [known, unknown] = [[], []] as [[string, Entry][], [string, Entry][]];

  function list(prefix: string, names: string[]): void {
    const entries = names.map((name) => entryAt(onDisk(folder, prefix + name), startedAt));
    for (const [index, name] of names.entries()) {
      const [path, entry] = [prefix + name, entries[index]];
      if (!entry || isSkipped(path)) continue;
      state.set(path, entry);
      if (entry.type !== "folder") continue;
      const earlier = previous.get(path);
      if (isInGit(path) || (earlier?.type === "folder" && !earlier.leftOut)) known.push([path, entry]);
      else if (hasGeneratedName(name)) entry.leftOut = "generated";
      else unknown.push([path, entry]);
    }
  }

  list("", [...also, ...readdirSync(folder, "latin1")]);
  for (let next = 0; known.length > 0 || next < unknown.length; ) {
    const isKnown = known.length > 0;
    const [path, entry] = (known.pop() ?? unknown[next++]) as [string, Entry];
    try {
      const names = readdirSync(onDisk(folder, path), "latin1");
      if (!isKnown && names.some(isMarker)) entry.leftOut = "generated";
      else if (!isKnown && state.size + names.length > MAX_ENTRIES) entry.leftOut = "over_limit";
      else list(`${path}/`, names);
    } catch {
      entry.leftOut = "unreadable";
    }
  }
  applySizeLimits(state, previous);
  return state;
}

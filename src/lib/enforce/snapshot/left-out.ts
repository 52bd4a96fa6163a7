import type { Entry, LeftOut, State } from "./state.ts";

const MIB = 1024 * 1024;
const MAX_FILE_BYTES = 25 * MIB;
const MAX_TOTAL_BYTES = 1024 * MIB;
const MAX_HISTORY_BYTES = 2048 * MIB;
export const MAX_ENTRIES = 250_000;

export const REASONS: Record<LeftOut, string> = {
  large: `larger than ${MAX_FILE_BYTES / MIB} MiB`,
  generated: "installed packages or a cache",
  over_limit: "past the limit on a snapshot's size",
  unreadable: "not readable",
  special: "a socket, pipe or device",
};

/** Folders that a tool makes again. Names that may hold source, such as `build` and `vendor`, are not here. */
const GENERATED = new Set([
  ...["node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".angular"],
  ...[".turbo", ".parcel-cache", ".venv", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache"],
  ...[".ruff_cache", ".gradle", ".terraform", ".dart_tool", ".stack-work", ".zig-cache"],
]);

/** Files by which a cache, such as Cargo's `target`, or a Python environment of any name is known. */
const MARKERS = new Set(["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"]);

export const hasGeneratedName = (name: string): boolean => GENERATED.has(name);

export const isMarker = (name: string): boolean => MARKERS.has(name);

export const isInGit = (path: string): boolean => /^\.\.\/|(^|\/)\.git(\/|$)/.test(path);

/**
 * Marks the files that do not fit. Those that the last snapshot kept come first, so that new files cannot
 * push them out, and then the smallest. Git's own files have a limit of their own, as one pack is all of them.
 */
export function applySizeLimits(state: State, previous: State): void {
  const [files, history] = [[], []] as [[string, Entry][], [string, Entry][]];
  for (const item of state) {
    const [path, entry] = item;
    if (entry.type !== "file") continue;
    if (isInGit(path)) history.push(item);
    else if ((entry.size ?? 0) > MAX_FILE_BYTES) entry.leftOut = "large";
    else files.push(item);
  }
  fit(files, MAX_TOTAL_BYTES, previous);
  fit(history, MAX_HISTORY_BYTES, previous);
}

function fit(files: [string, Entry][], limit: number, previous: State): void {
  if (files.reduce((sum, [, { size = 0 }]) => sum + size, 0) <= limit) return;
  const ranked = files
    .map(([path, entry]) => ({ entry, size: entry.size ?? 0, rank: previous.get(path)?.content ? 0 : 1 }))
    .sort((one, other) => one.rank - other.rank || one.size - other.size);
  let room = limit;
  for (const { entry, size } of ranked) {
    if (size <= room) room -= size;
    else entry.leftOut = "over_limit";
  }
}

import { relative } from "node:path";
import { plural } from "../../base/text.ts";
import { note } from "../../terminal/terminal.ts";
import { markOtherCheckouts, outerPaths } from "./checkouts.ts";
import { ownFoldersIn, runConfined } from "./confined.ts";
import { scan } from "./scan.ts";
import { type Entry, hasSameStamp, isSame, pathFromText, type State } from "./state.ts";
import { type NamedState, nameState, type Place, type Store } from "./store.ts";

/** About a second's work, counting each file's fixed cost as bytes. */
const SLOW_BYTES = 100_000_000;
const BYTES_PER_FILE = 4000;

/**
 * Resolves once the folder is free to change. If there is much to save, that is before `saved` does. Only files
 * that changed since `previous` are read, and if none did, no process starts.
 */
export async function startCapture(
  store: Store,
  place: Place,
  previous?: NamedState,
): Promise<{ current: NamedState; saved: Promise<void> }> {
  const { folder, outer } = place;
  const earlier: State = previous?.state ?? new Map();
  const skipped = ownFoldersIn(store.home, folder).map((path) => pathFromText(relative(folder, path)));
  const beyond = outer && outerPaths(folder, outer);
  const state = scan(folder, earlier, {
    isSkipped: (path) => skipped.includes(path) || beyond?.isSkipped(path) === true,
    also: beyond ? [beyond.root] : [],
  });
  markOtherCheckouts(state, folder, outer);
  const unsaved: [string, Entry][] = [];
  let isUnchanged = state.size === earlier.size;
  for (const [path, entry] of state) {
    const old = earlier.get(path);
    if (entry.type === "file" && !entry.leftOut) {
      const known = old && !old.racy && hasSameStamp(old, entry) ? old : undefined;
      if (known?.content) entry.content = known.content;
      else if (known?.leftOut === "unreadable") entry.leftOut = known.leftOut;
      else unsaved.push([path, entry]);
    }
    isUnchanged &&= isSame(old, entry) && old?.leftOut === entry.leftOut;
  }
  if (previous && isUnchanged && unsaved.length === 0) return { current: previous, saved: Promise.resolve() };

  const current = nameState(state);
  const copied = Promise.withResolvers<void>();
  async function save(): Promise<void> {
    const paths = unsaved.map(([path]) => path);
    const blobs =
      paths.length > 0 ? await runConfined(store, "save", { folder, outer, paths }, copied.resolve) : [];
    for (const [index, [, entry]] of unsaved.entries()) {
      const blob = blobs[index];
      if (blob) entry.content = blob;
      else entry.leftOut = "unreadable";
    }
    store.addState(current);
  }
  const isSlow = unsaved.reduce((sum, [, { size = 0 }]) => sum + size + BYTES_PER_FILE, 0) > SLOW_BYTES;
  if (isSlow && process.stderr.isTTY)
    note(
      `outturn: saving ${plural(unsaved.length, "file")} for undo. Later snapshots save only what has changed.`,
    );
  const saved = save();
  await (isSlow ? Promise.race([copied.promise, saved]) : saved);
  return { current, saved };
}

/** Saves the folder as it is now. */
export async function capture(store: Store, place: Place, previous?: NamedState): Promise<NamedState> {
  const { current, saved } = await startCapture(store, place, previous);
  await saved;
  return current;
}

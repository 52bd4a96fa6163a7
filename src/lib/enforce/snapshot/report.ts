import { isUtf8 } from "node:buffer";
import { type Changes, changedPaths, describeChanges, type FileChange } from "./changes.ts";
import { runConfined } from "./confined.ts";
import { capturePresent, type Found, stateAfter } from "./recordings.ts";
import { Repositories } from "./repositories.ts";
import { type Entry, isUnder, type LeftOut, pathToText, type State } from "./state.ts";
import type { Store } from "./store.ts";

const MAX_DIFF_FILE_BYTES = 1024 * 1024;
const MAX_DIFF_BYTES = 64 * 1024 * 1024;

export interface Report extends Changes {
  /** An `interrupted` run was killed, so its changes include whatever happened until the folder was next seen. */
  state: "running" | "ended" | "interrupted";
  /** What the snapshot from before the run does not hold. */
  left_out: { path: string; reason: LeftOut }[];
  /** With `withTexts`, each changed text file before and after. */
  texts: Map<FileChange, [string | undefined, string | undefined]>;
}

async function readTexts(store: Store, files: Map<string, FileChange>, states: State[]) {
  let room = MAX_DIFF_BYTES;
  const fits = (entry: Entry | undefined) => {
    if (entry?.type !== "file") return true;
    const { content, size = 0 } = entry;
    if (!content || size > Math.min(room, MAX_DIFF_FILE_BYTES)) return false;
    room -= size;
    return true;
  };
  const sidesOf = (path: string) => states.map((state) => state.get(path));
  const shown = [...files].filter(([path]) => sidesOf(path).every(fits));
  const entries = shown.flatMap(([path]) => sidesOf(path));
  const blobs = entries.flatMap((entry) => (entry?.type === "file" && entry.content) || []);
  const { contents } = await runConfined(store, "read", { blobs });
  const bytes = new Map(blobs.map((blob, at) => [blob, contents[at]]));
  const bytesOf = (entry: Entry | undefined) =>
    entry?.type === "link"
      ? Buffer.from(`link to ${pathToText(entry.content ?? "")}\n`)
      : bytes.get(entry?.content ?? "");
  const texts: Report["texts"] = new Map();
  for (const [path, change] of shown) {
    const [old, next] = sidesOf(path).map(bytesOf);
    const isText = [old, next].every((side) => !side || (isUtf8(side) && !side.includes(0)));
    if (isText && (old || next)) texts.set(change, [old?.toString(), next?.toString()]);
  }
  return texts;
}

/** What a run changed at the paths in `scope`, or has changed so far. */
export async function reportChanges(found: Found, scope: string[], withTexts: boolean): Promise<Report> {
  const { store, recording } = found;
  using lock = store.lock();
  const isIdle = lock.tryTake("alone");
  await lock.take("shared");
  const known = stateAfter(found);
  const before = store.state(recording.before);
  const repositories = await Repositories.read(store, [before, known ?? (await capturePresent(found)).state]);
  const states = repositories.states as [State, State];
  const inScope = (path: string) => scope.some((folder) => isUnder(path, folder));
  const { files, refs } = describeChanges(repositories, changedPaths(...states).filter(inScope), states);
  return {
    state: recording.after ? "ended" : known || isIdle ? "interrupted" : "running",
    files: [...files.values()],
    refs: [...refs.values()],
    left_out: [...before].flatMap(([path, { leftOut }]) =>
      leftOut && inScope(path) ? { path: pathToText(path), reason: leftOut } : [],
    ),
    texts: withTexts ? await readTexts(store, files, states) : new Map(),
  };
}

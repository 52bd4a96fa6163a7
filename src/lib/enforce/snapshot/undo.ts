import type { Home } from "../../client/home.ts";
import { isWithin } from "../sandbox/mounts.ts";
import { capture } from "./capture.ts";
import { describeChanges, type FileChange, type RefChange } from "./changes.ts";
import { runConfined } from "./confined.ts";
import { planUndo } from "./plan.ts";
import { capturePresent, type Found, stateAfter } from "./recordings.ts";
import { Repositories } from "./repositories.ts";
import { isUnder, pathToText, type State } from "./state.ts";
import { Store } from "./store.ts";

type Marked<Change> = Change & {
  /** It changed again after the run. That version is in the undo's own snapshot. */
  changed_since: boolean;
};

export interface Undone {
  /** The id that undoes this undo. There is none if nothing had to change. */
  undo: string | null;
  files: Marked<FileChange>[];
  refs: Marked<RefChange>[];
  /** Changes by the run that stay, because no snapshot holds them. */
  left_out: FileChange[];
  kept_repositories: string[];
  moved_aside: { path: string; to: string }[];
  failed: { path: string; cause: string }[];
}

/** The stores of this folder, and of those above and below it, whose runs can write here too. */
const storesAround = (home: Home, folder: string): Store[] =>
  Store.all(home).filter((store) => {
    const other = store.lastRecording()?.folder;
    return other !== undefined && (isWithin(other, folder) || isWithin(folder, other));
  });

/** Takes back what a run changed at the paths in `scope`, once no run is going in its folder. */
export async function undoRun(
  { store, recording: stale }: Found,
  scope: string[],
  onWait: () => void,
): Promise<Undone> {
  using locks = new DisposableStack();
  for (const other of storesAround(store.home, stale.folder))
    await locks.use(other.lock()).take("alone", onWait);
  const recording = store.recording(stale.name) ?? stale;
  const { folder } = recording;
  const present = await capturePresent({ store, recording });
  const repositories = await Repositories.read(store, [
    store.state(recording.before),
    stateAfter({ store, recording }) ?? present.state,
    present.state,
  ]);
  const [before, after, now] = repositories.states as [State, State, State];
  const { steps, changedSince, leftOut, keptRepositories } = planUndo(repositories, present.state, scope);
  const result: Undone = {
    undo: null,
    files: [],
    refs: [],
    left_out: [...describeChanges(repositories, leftOut, [before, after]).files.values()],
    kept_repositories: keptRepositories.map(pathToText),
    moved_aside: [],
    failed: [],
  };
  const describe = (paths: string[]) => describeChanges(repositories, paths, [now, before]);
  const planned = describe(steps.map(({ path }) => path));
  // Objects that are missing now may have been packed, or lost.
  const needsObjects = steps.some(({ path }) => repositories.locate(path).role === "object");
  if (planned.files.size + planned.refs.size === 0 && !needsObjects) return result;

  const id = crypto.randomUUID();
  const own = store.begin({ kind: "undo", ids: [id], folder, alone: true, before: present.name });
  store.write(own);
  const { moved, failed } = await runConfined(store, "restore", { folder, steps });
  const left = await capture(store, folder, present);
  store.write({ ...own, after: left.name });

  const marked = <Change>(changes: Map<string, Change>): Marked<Change>[] =>
    [...changes]
      .filter(([path]) => !failed.some(([other]) => isUnder(path, other)))
      .map(([path, change]) => ({ ...change, changed_since: changedSince.has(path) }));
  return {
    ...result,
    undo: id,
    files: marked(planned.files),
    refs: marked(planned.refs),
    moved_aside: moved.map(([path, to]) => ({ path: pathToText(path), to: pathToText(to) })),
    failed: failed.map(([path, cause]) => ({ path: pathToText(path), cause })),
  };
}

import { guardWorkingFolder } from "../working-folder/guard.ts";
import { capture } from "./capture.ts";
import { describeChanges, type FileChange, type RefChange } from "./changes.ts";
import { runConfined } from "./confined.ts";
import { isProtected, mayMakeRepository } from "./guarded.ts";
import type { Restored } from "./helper/restore.ts";
import { isUnsettled, storesAround } from "./neighbours.ts";
import { planUndo } from "./plan.ts";
import { capturePresent, type Found, requireFolder, stateAfter } from "./recordings.ts";
import { Repositories } from "./repositories.ts";
import { pathToText, type State } from "./state.ts";

type Marked<Change> = Change & {
  /** It changed again after the run. That version is in the undo's own snapshot. */
  changed_since: boolean;
};

export interface Undone {
  /** The id that undoes this undo. There is none if nothing had to change. */
  undo: string | null;
  /** The run was killed, so later changes could not be told from its own. */
  interrupted: boolean;
  files: Marked<FileChange>[];
  refs: Marked<RefChange>[];
  /** Changes by the run that stay, because no snapshot holds them. */
  left_out: FileChange[];
  kept_repositories: string[];
  /** Refs that stay, because they have moved again since the run. */
  kept_refs: RefChange[];
  /** Settings that were not put back, because another run may have written them. */
  withheld: string[];
  moved_aside: { path: string; to: string }[];
  failed: { path: string; cause: string }[];
  /** What the folder's guard said. */
  notes: string[];
}

async function undoAlone(found: Found, scope: string[]): Promise<Undone> {
  const { store, recording } = found;
  const { folder, outer } = recording;
  const startGuard = () => guardWorkingFolder({ folder, home: store.home });
  const unsettled = isUnsettled(store.home, folder);
  // A guard first finishes the runs that were killed, which brings their commits back.
  const notes = unsettled ? await (await startGuard()).finish() : [];
  const present = await capturePresent(found);
  const repositories = await Repositories.read(store, [
    store.state(recording.before),
    stateAfter(found) ?? present.state,
    present.state,
  ]);
  const [before, after, now] = repositories.states as [State, State, State];
  const plan = planUndo(repositories, present.state, scope);

  const needsGuard = recording.unsettled || plan.steps.some((step) => mayMakeRepository(repositories, step));
  const guard = needsGuard ? await startGuard() : undefined;
  const { withheld = [], steps = [] } = Object.groupBy(plan.steps, (step) =>
    guard && recording.unsettled && isProtected(repositories, folder, guard.mounts, step)
      ? "withheld"
      : "steps",
  );
  const paths = steps.map(({ path }) => path);
  const planned = describeChanges(repositories, paths, [now, before]);
  const hasObjects = paths.some((path) => repositories.locate(path).role === "object");
  const id = planned.files.size + planned.refs.size > 0 || hasObjects ? crypto.randomUUID() : null;
  const own =
    id &&
    store.begin({ kind: "undo", ids: [id], folder, outer, alone: true, unsettled, before: present.name });
  let restored: Restored = { moved: [], failed: [] };
  try {
    if (own) {
      store.write(own);
      restored = await runConfined(store, "restore", { folder, outer, steps });
    }
  } finally {
    notes.push(...((await guard?.finish()) ?? []));
  }
  if (own) store.write({ ...own, after: (await capture(store, recording, present)).name });

  const { moved, failed } = restored;
  const failedPaths = new Set(failed.map(([path]) => path));
  const marked = <Change>(changes: Map<string, Change>): Marked<Change>[] =>
    [...changes]
      .filter(([path]) => !failedPaths.has(path))
      .map(([path, change]) => ({ ...change, changed_since: plan.changedSince.has(path) }));
  return {
    undo: id,
    interrupted: !recording.after,
    // What was in the way and could not be saved is under `moved_aside`.
    files: marked(planned.files).map(({ left_out, ...change }) => change),
    refs: marked(planned.refs),
    left_out: [...describeChanges(repositories, plan.leftOut, [before, after]).files.values()],
    kept_repositories: plan.keptRepositories.map(pathToText),
    kept_refs: [...describeChanges(repositories, plan.keptRefs, [before, after]).refs.values()],
    withheld: withheld.map(({ path }) => pathToText(path)),
    moved_aside: moved.map(([path, to]) => ({ path: pathToText(path), to: pathToText(to) })),
    failed: failed.map(([path, cause]) => ({ path: pathToText(path), cause })),
    notes,
  };
}

/** Takes back what a run changed at the paths in `scope`, once no run is going in its folder. */
export async function undoRun(
  { store, recording }: Found,
  scope: string[],
  onWait: () => void,
): Promise<Undone> {
  using locks = new DisposableStack();
  for (const other of storesAround(store.home, recording.folder))
    await locks.use(other.lock()).take("alone", onWait);
  requireFolder(recording.folder);
  // Read again, since the run may have ended meanwhile.
  return await undoAlone({ store, recording: store.recording(recording.name) ?? recording }, scope);
}

import { changedPaths, obstacleTo } from "./changes.ts";
import type { Step } from "./helper/restore.ts";
import { type Repositories, refEntry } from "./repositories.ts";
import { differingPaths, isSame, isUnder, nearest, type State } from "./state.ts";

export interface Plan {
  steps: Step[];
  /** Paths that go back although they changed again after the run. */
  changedSince: Set<string>;
  /** Paths that the run changed, and that are in no snapshot. */
  leftOut: string[];
  /** Repositories that the run made, and that have been worked in since. */
  keptRepositories: string[];
  /** Refs that have moved again since the run, so that going back could drop the person's commits. */
  keptRefs: string[];
}

/**
 * What takes back the changes from the first state to the second, at the paths in `scope`. The third state is
 * the present, and `saved` is the same with git's files as they are on disk.
 */
export function planUndo(repositories: Repositories, saved: State, scope: string[]): Plan {
  const [before, after, now] = repositories.states as [State, State, State];
  const plan: Plan = { steps: [], changedSince: new Set(), leftOut: [], keptRepositories: [], keptRefs: [] };
  const steps = new Map<string, Step>();
  const putBack = (path: string) => {
    if (!isSame(before.get(path), now.get(path)) && !before.get(path)?.leftOut)
      steps.set(path, { path, present: now.get(path), wanted: before.get(path) });
  };
  const isNewRepository = (path: string) => repositories.isGitFolder(path) && !before.has(path);
  const [touched, withReftable] = [new Set<string>(), new Set<string>()];
  const changed = changedPaths(before, after);
  const movedSince = refsMovedSince(repositories, changed, scope);

  for (const path of changed) {
    if (!scope.some((folder) => isUnder(path, folder))) continue;
    const [old, present] = [before.get(path), now.get(path)];
    const { folder, role } = repositories.locate(path);
    if (folder !== undefined && nearest(folder, isNewRepository)) continue;
    if (isNewRepository(path)) {
      if (isInUse(repositories, path)) plan.keptRepositories.push(path);
      else
        for (const [inner, entry] of saved)
          if (isUnder(inner, path)) steps.set(inner, { path: inner, present: entry, wanted: undefined });
      continue;
    }
    if (isSame(old, present) || (role === "lock" && old) || (role === "object" && !old)) continue;
    if (obstacleTo(old, present)) {
      plan.leftOut.push(path);
      continue;
    }
    const hasChangedSince = !isSame(after.get(path), present);
    if (hasChangedSince && role === "trace") continue;
    if (movedSince.has(path) || (role === "reftable" && movedSince.has(`${folder}/reftable`))) {
      plan.keptRefs.push(path);
      continue;
    }
    // An index goes with its branch.
    if (role === "index" && hasChangedSince && movedSince.values().some((ref) => isUnder(ref, folder ?? "")))
      continue;
    if (hasChangedSince) plan.changedSince.add(path);
    if (folder !== undefined) (role === "reftable" ? withReftable : touched).add(folder);
    putBack(path);
  }

  // A ref or an index that goes back needs its objects, whoever has removed them since. Tables go as a set.
  for (const path of touched.size + withReftable.size > 0 ? differingPaths(before, now) : []) {
    const { folder = "", role } = repositories.locate(path);
    const isNeeded = withReftable.has(folder) || [...touched].some((other) => isUnder(other, folder));
    if (role === "object" && isNeeded && before.has(path)) putBack(path);
    if (role !== "reftable" || !withReftable.has(folder)) continue;
    putBack(path);
    if (!isSame(after.get(path), now.get(path))) plan.changedSince.add(`${folder}/reftable`);
  }

  for (const [folder, refs] of repositories.packed[2] ?? []) {
    const kept = [...refs].filter(([name]) => {
      const step = steps.get(`${folder}/${name}`);
      return !step || step.wanted?.type === "ref";
    });
    const path = `${folder}/packed-refs`;
    if (kept.length === refs.size || steps.has(path)) continue;
    const wanted = refEntry(kept.map(([name, id]) => `${id} ${name}`).join("\n"));
    steps.set(path, { path, present: saved.get(path), wanted });
  }
  plan.steps = [...steps.keys()].sort().map((path) => steps.get(path) as Step);
  return plan;
}

/** The refs that the run changed and that changed again later, but for those that `scope` names. */
function refsMovedSince(repositories: Repositories, changed: string[], scope: string[]): Set<string> {
  const [, after, now] = repositories.states as [State, State, State];
  const later = differingPaths(after, now).flatMap((path) => {
    const { folder = "", role } = repositories.locate(path);
    if (scope.some((named) => isUnder(path, named) && isUnder(named, folder))) return [];
    // A reftable's refs go back as a set.
    if (role === "reftable") return `${folder}/reftable`;
    return role === "ref" && now.has(path) && changed.includes(path) ? path : [];
  });
  return new Set(later);
}

/** Whether a repository has changed since the run, or holds something that the snapshot could not keep. */
function isInUse(repositories: Repositories, folder: string): boolean {
  const [, after, now] = repositories.states as [State, State, State];
  if (!now.has(folder)) return false;
  const matters = (path: string) => !["trace", "object"].includes(repositories.locate(path).role);
  return (
    differingPaths(after, now).some((path) => isUnder(path, folder) && matters(path)) ||
    now.entries().some(([path, { leftOut }]) => leftOut && isUnder(path, folder))
  );
}

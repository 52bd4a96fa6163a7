import { isInGit } from "./left-out.ts";
import type { Repositories } from "./repositories.ts";
import {
  differingPaths,
  type Entry,
  type LeftOut,
  nearest,
  parentOf,
  pathToText,
  type State,
} from "./state.ts";

export interface FileChange {
  path: string;
  type: Entry["type"];
  change: "added" | "deleted" | "modified";
  /** The modes before and after, in octal, if they differ. */
  mode?: [string, string];
  /** Why undo cannot take this change back. */
  left_out?: LeftOut;
}

export interface RefChange {
  /** The git folder, such as `.git`. */
  repository: string;
  ref: string;
  before: string | null;
  after: string | null;
}

export interface Changes {
  files: FileChange[];
  refs: RefChange[];
}

/** Where two states differ. Nothing is known of what was in a folder that the first left out. */
export const changedPaths = (before: State, after: State): string[] =>
  differingPaths(before, after).filter(
    (path) =>
      before.has(path) ||
      !nearest(parentOf(path), (at) => before.get(at)?.type === "folder" && !!before.get(at)?.leftOut),
  );

/** Why a change cannot be taken back: what was there was not kept, or what is there could not be. */
export const obstacleTo = (old: Entry | undefined, next: Entry | undefined): LeftOut | undefined =>
  (old ?? next)?.leftOut;

function fileChange(path: string, old: Entry | undefined, next: Entry | undefined): FileChange {
  const leftOut = obstacleTo(old, next);
  const hasNewMode = old && next && old.type === next.type && old.mode !== next.mode;
  return {
    path: pathToText(path),
    type: (next ?? (old as Entry)).type,
    change: old ? (next ? "modified" : "deleted") : "added",
    ...(hasNewMode && { mode: [old.mode.toString(8), next.mode.toString(8)] }),
    ...(leftOut && { left_out: leftOut }),
  };
}

/** What a person would call the changes at these paths, by the path that stands for each. */
export function describeChanges(
  repositories: Repositories,
  paths: string[],
  [before, after]: [State, State],
): { files: Map<string, FileChange>; refs: Map<string, RefChange> } {
  const [files, refs] = [new Map<string, FileChange>(), new Map<string, RefChange>()];
  const parents = new Set(paths.map(parentOf));
  const cameOrWent = (path: string) => repositories.isGitFolder(path) && before.has(path) !== after.has(path);
  for (const path of paths) {
    const [old, next] = [before.get(path), after.get(path)];
    const { folder, name, role } = repositories.locate(path);
    const isFolder = [old, next].every((entry) => !entry || entry.type === "folder");
    if (folder !== undefined && (old?.type === "ref" || next?.type === "ref")) {
      const refValue = (entry?: Entry) => (entry?.type === "ref" ? pathToText(entry.content ?? "") : null);
      const [repository, ref] = [pathToText(folder), pathToText(name)];
      refs.set(path, { repository, ref, before: refValue(old), after: refValue(next) });
    } else if (folder !== undefined && nearest(folder, cameOrWent) && !old?.leftOut) {
      // The git folder's own line says it all.
    } else if (role === "object" || role === "reftable") {
      const part = `${folder}/${name.split("/")[0]}`;
      if (isFolder || (role === "object" && !old)) continue;
      const leftOut = old?.leftOut ?? files.get(part)?.left_out;
      const change = { path: pathToText(part), type: "folder", change: "modified" } as const;
      files.set(part, { ...change, ...(leftOut && { left_out: leftOut }) });
    } else if (role !== "trace" && (role !== "lock" || next)) {
      const isImplied = isFolder && !(old && next) && (parents.has(path) || isInGit(path));
      if (!isImplied || cameOrWent(path)) files.set(path, fileChange(path, old, next));
    }
  }
  return { files, refs };
}

/** What changed between the first two states. */
export function listChanges(repositories: Repositories): Changes {
  const [before, after] = repositories.states as [State, State];
  const { files, refs } = describeChanges(repositories, changedPaths(before, after), [before, after]);
  return { files: [...files.values()], refs: [...refs.values()] };
}

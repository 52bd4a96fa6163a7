// A repository can reach beyond the working folder: it may lie above it, or have worktrees elsewhere.
import { join, normalize, relative } from "node:path";
import { isWithin } from "../sandbox/mounts.ts";
import { commonDirOf, dotGitAbove, pathIn, pointsBack } from "../working-folder/git/discover.ts";
import { realPathOf, statOf } from "../working-folder/hostile-files.ts";
import { isInGit } from "./left-out.ts";
import { isUnder, parentOf, pathFromText, pathToText, type State } from "./state.ts";

/** The repository of a folder that is a linked worktree, or a part of a checkout. */
export interface OuterRepository {
  gitDir: string;
  /** Where in it the folder's own HEAD and index are: "" or `worktrees/NAME`. */
  checkout: string;
}

/** What a run cannot change in an outer repository, or can only add to. */
const FIXED = /^(objects|lfs|modules|hooks|info|rr-cache|config|config\.worktree|gitdir)$/;
const SHARED =
  /^(HEAD|packed-refs|logs|worktrees(\/[^/]+(\/HEAD|\/commondir)?)?)$|^(refs|reftable|logs\/refs)(\/|$)/;

export async function outerRepositoryOf(folder: string): Promise<OuterRepository | undefined> {
  const dotGit = dotGitAbove(folder);
  if (!dotGit) return undefined;
  const own = statOf(dotGit)?.isDirectory() ? dotGit : realPathOf(pathIn(dotGit, "gitdir: ") ?? "");
  if (!own || isWithin(own, folder) || (own !== dotGit && !(await pointsBack(own, dotGit)))) return undefined;
  const gitDir = commonDirOf(own);
  return isWithin(folder, gitDir) ? undefined : { gitDir, checkout: relative(gitDir, own) };
}

/** An outer repository's path from the folder, which starts with `..`, and the paths in it that a snapshot skips. */
export function outerPaths(folder: string, { gitDir, checkout }: OuterRepository) {
  const root = pathFromText(relative(folder, gitDir));
  const own = pathFromText(relative(folder, join(gitDir, checkout)));
  function isSkipped(path: string): boolean {
    if (!path.startsWith(`${root}/`) || SHARED.test(path.slice(root.length + 1))) return false;
    const name = path.slice(own.length + 1);
    return !isUnder(path, own) || FIXED.test(name) || name.startsWith("worktrees/");
  }
  return { root, own, isSkipped };
}

/** Marks the HEAD of each checkout that lies elsewhere, since what happens there is not this run's doing. */
export function markOtherCheckouts(state: State, folder: string, outer: OuterRepository | undefined): void {
  const beyond = outer && outerPaths(folder, outer);
  for (const [path, entry] of state) {
    if (!path.endsWith("/HEAD") || !isInGit(path)) continue;
    const checkout = parentOf(path);
    const isLinked = /\/worktrees\/[^/]+$/.test(checkout);
    if (beyond && isUnder(path, beyond.root)) {
      if (checkout !== beyond.own && (isLinked || checkout === beyond.root)) entry.elsewhere = true;
    } else if (isLinked) {
      const dotGit = pathIn(join(folder, pathToText(checkout), "gitdir"));
      if (dotGit && !isWithin(normalize(dotGit), folder)) entry.elsewhere = true;
    }
  }
}

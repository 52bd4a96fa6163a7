import { homedir } from "node:os";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { isSettingName } from "../working-folder/names.ts";
import { pathsThatGitRuns } from "./git-settings.ts";
import { type PathUse, readingsOf, realPathOf } from "./protected-paths.ts";

/** Any hidden name counts, since no list is complete. `HEAD` would make its folder a repository. */
const SUSPECT_NAME = /^\.|^(HEAD|lefthook(-local)?\.\w+)$|\p{C}/iu;

/** Whether git, an agent or an editor may run what has this name. */
const isRunUnasked = (name: string): boolean => SUSPECT_NAME.test(name) || isSettingName(name.toLowerCase());

/** The names that lead from a folder down to a path. Undefined if the path is not in it. */
function namesBelow(folder: string, path: string): string[] | undefined {
  const steps = relative(folder, path);
  const names = steps.split(sep);
  return isAbsolute(steps) || names[0] === ".." ? undefined : names;
}

const realPathsOf = (use: PathUse): string[] => readingsOf(use).map((path) => realPathOf(use.cwd, path));

/** The folder that the agent program was started in. */
export class Project {
  readonly folder: string;
  readonly #asGiven: string;
  /** Set if the folder is the person's home, or above it. */
  readonly #homeInside: string | undefined;

  constructor(folder: string) {
    this.#asGiven = folder;
    this.folder = realPathOf(folder, ".");
    const home = realPathOf(homedir(), ".");
    this.#homeInside = namesBelow(this.folder, home) && home;
  }

  /** Where a use leads, if that is outside. The home's hidden files are in no project. */
  placesOutside(use: PathUse): string[] {
    const isPrivate = (path: string) =>
      this.#homeInside !== undefined && namesBelow(this.#homeInside, path)?.[0]?.startsWith(".");
    return realPathsOf(use).filter((path) => !namesBelow(this.folder, path) || isPrivate(path));
  }

  /** Whether one yes for the folder may cover an edit of these files. */
  holdsAsOrdinaryFiles(uses: PathUse[]): boolean {
    if (uses.length === 0 || this.#homeInside !== undefined) return false;
    const gitRuns = pathsThatGitRuns(this.folder)?.map((path) => realPathOf(this.folder, path));
    const isOrdinary = (path: string) =>
      namesBelow(this.folder, path)?.every((name) => !isRunUnasked(name)) &&
      gitRuns?.every((place) => !namesBelow(place.toLowerCase(), path.toLowerCase()));
    // A hidden name counts even if it is a link to an ordinary one.
    const looksOrdinary = ({ cwd, path }: PathUse) =>
      [this.#asGiven, this.folder].every(
        (folder) => !namesBelow(folder, resolve(cwd, path))?.some(isRunUnasked),
      );
    return uses.every((use) => looksOrdinary(use) && realPathsOf(use).every(isOrdinary));
  }
}

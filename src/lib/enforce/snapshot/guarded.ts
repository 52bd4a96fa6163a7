// An undo must not bring back what the folder's guard disarmed. Most snapshots are taken after the guard has
// done its work. One taken beside another run, or after a killed one, may hold what that run planted.
import { join } from "node:path";
import { type Mount, mountAt } from "../sandbox/mounts.ts";
import type { Step } from "./helper/restore.ts";
import type { Repositories } from "./repositories.ts";
import { pathToText } from "./state.ts";

/** Whether a step could complete what git takes for a repository, out of parts that different runs made. */
export const mayMakeRepository = (repositories: Repositories, { path, wanted }: Step): boolean =>
  wanted !== undefined &&
  /(^|\/)(HEAD|commondir|objects|refs)$/i.test(path) &&
  repositories.locate(path).folder === undefined;

/**
 * Whether a step writes where the guard lets no run write. The guard finds what appears anywhere else. Git's
 * refs, index and objects come back from a run too, so they may be written.
 */
export function isProtected(
  repositories: Repositories,
  folder: string,
  mounts: Mount[],
  step: Step,
): boolean {
  const { path, wanted } = step;
  if (!wanted || wanted.type === "folder") return false;
  const { folder: gitFolder, name, role } = repositories.locate(path);
  if (gitFolder !== undefined)
    return wanted.type === "link" || (role === "file" && name !== "logs/refs/stash");
  const mount = mountAt(mounts, join(folder, pathToText(path)));
  return mount !== undefined && (mount.access !== "write" || mount.source !== undefined);
}

// What a guard knew at the start. It is on disk, so that another process can finish a run that was killed.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { systemCodeOf } from "../../base/errors.ts";
import { isWithin } from "../sandbox/mounts.ts";
import type { Repository } from "./git/repository.ts";

/** A file, folder or link that was there at the start, and that nothing inside can change. */
export interface Setting {
  path: string;
  identity: string;
  digest?: string;
  hasLinks?: boolean;
  /** For a folder, the copy that is shown in its place. */
  privateCopy?: string;
  /** For a file, a copy to put back if it is replaced. */
  backup?: string;
}

export interface RunRecord {
  /** The real paths of the writable folders, the working folder first. */
  folders: string[];
  /** Outturn's home. */
  home: string;
  /** This run's own folder, with its private copies. */
  state: string;
  settings: Setting[];
  /** Paths that are settings because something names them, whether or not they exist. */
  named: string[];
  /** Relative values of `core.hooksPath` in the person's own settings. They name a folder in each new repository. */
  relativeHooks: string[];
  repositories: Repository[];
  /** The folders of submodules, in which `git status` runs git. */
  submodules: string[];
  /** Private folders whose contents move to `to` at the end. */
  deferred: { from: string; to: string }[];
}

export const isWritable = ({ folders }: Pick<RunRecord, "folders">, path: string): boolean =>
  folders.some((folder) => isWithin(path, folder));

/** A bare repository may hold its worktrees, which are no part of it. */
export const isInRepository = ({ repositories, folders }: RunRecord, path: string): boolean =>
  repositories.some(
    ({ gitDir }) =>
      isWithin(path, gitDir) &&
      !folders.some((folder) => folder !== gitDir && isWithin(folder, gitDir) && isWithin(path, folder)),
  );

export const newStatePath = ({ state }: RunRecord): string => join(state, crypto.randomUUID());

/** Only what commits depend on is flushed, since that slows the start. */
export function saveState(path: string, content: string | Buffer, { flush = false } = {}): void {
  writeFileSync(`${path}.new`, content, { flush });
  renameSync(`${path}.new`, path);
}

/** A file that a power cut left incomplete reads as missing. */
export function loadState<Shape>(path: string): Shape | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (error instanceof SyntaxError || systemCodeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export const recordFile = (state: string): string => join(state, "record.json");

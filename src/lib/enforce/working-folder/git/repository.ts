import { join } from "node:path";

/** A HEAD and an index: the repository's own, or those of a linked worktree. */
export interface Checkout {
  /** Its folder within the repository's: "" or `worktrees/NAME`. */
  name: string;
  /** A bare repository has none. */
  workTree?: string;
  /** If only parts of the work tree are in the sandbox, their relative paths. */
  parts?: string[];
  /** Relative paths that git must leave alone inside, because they are read-only. */
  held?: string[];
}

/** A repository that was there at the start. The sandbox gets a private copy at the same path. */
export interface Repository {
  gitDir: string;
  identity: string;
  /** Outturn's folder for it. */
  state: string;
  /** The checkouts that the sandbox works in. */
  checkouts: Checkout[];
  /** The names of all its linked worktrees at the start. */
  worktrees: string[];
  /** The folders of objects that it borrows from. */
  alternates: string[];
  /** Values of `core.hooksPath` that are relative, and so name a folder in each new worktree. */
  relativeHooks: string[];
  /** Folders of hooks as git's settings give them, each with the files of a checkout that its hooks run. */
  managedHooks: [folder: string, files: string[]][];
  objectFormat: "sha1" | "sha256";
  hasReftable: boolean;
  isPartial: boolean;
  isSparse: boolean;
  /** False on macOS, where git works on the repository itself, and if no copy could be made. */
  isCopied: boolean;
  /** Digests of what was copied, by relative path, to tell what was changed inside. */
  digests: Record<string, string | undefined>;
}

export const privateDirOf = ({ state }: Repository): string => join(state, "git");

/** The repository's own objects are shown below this folder, read-only, and the private copy borrows them. */
export const BORROWED = "/.outturn-git";

export const borrowedObjectsOf = ({ gitDir }: Repository): string => join(BORROWED, gitDir, "objects");

export const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

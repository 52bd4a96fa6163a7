import { dirname, sep } from "node:path";

/**
 * What a sandbox may do with a file or a folder. A deeper path wins over a shallower one. `source` is the
 * outside file or folder that is shown at `path`, which only Linux can do.
 */
export type Mount =
  { access: "read" | "write"; path: string; source?: string } | { access: "none"; path: string };

export type ShownMount = Exclude<Mount, { access: "none" }>;

export const isShown = (mount: Mount): mount is ShownMount => mount.access !== "none";

/** Whether `path` is `folder` or lies under it. Both are absolute. */
export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** Shallow paths first. Of two mounts at one path, the later stays later, and wins. */
export const inMountOrder = (mounts: Mount[]): Mount[] =>
  mounts.toSorted((one, other) => one.path.split(sep).length - other.path.split(sep).length);

/** The mount that decides what is at `path`. */
export const mountAt = (mounts: Mount[], path: string): Mount | undefined =>
  inMountOrder(mounts.filter((mount) => isWithin(path, mount.path))).at(-1);

/**
 * Renaming a folder would carry a mount inside it away, and leave its path free for something else. A folder
 * that is itself a mount cannot be renamed.
 */
export function pinned(path: string, writable: string): Mount[] {
  const parent = dirname(path);
  return parent !== writable && isWithin(parent, writable)
    ? [...pinned(parent, writable), { access: "write", path: parent }]
    : [];
}

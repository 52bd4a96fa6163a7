import { isUtf8 } from "node:buffer";
import { type Dirent, readdirSync } from "node:fs";
import { systemCodeOf } from "../../base/errors.ts";
import { type Path, statOf, unlock } from "./hostile-files.ts";
import { isSettingName, PACKAGES, workFolderIn } from "./names.ts";

export interface Findings {
  settings: string[];
  /** Whatever is named `.git`. */
  dotGits: string[];
  /** Folders of other names that git would take for a repository. */
  gitFolders: string[];
  links: string[];
  /** Findings whose paths are not valid UTF-8, and folders that are too deep to look into. */
  misnamed: Buffer[];
  unreadable: string[];
}

interface ScanOptions {
  /** Also looks in packages and in git's folders, and opens folders that their mode closes. */
  thorough?: boolean;
  skip: (folder: string) => boolean;
}

/** It leaves room for a name and for git's own files, below the longest path that the system takes. */
const MAX_PATH_BYTES = process.platform === "linux" ? 3500 : 800;

// Paths are kept as bytes, one to a character, so that no name can hide a folder.
const NOT_ASCII = /[\x80-\xff]/;
const bytesOf = (raw: string): Buffer => Buffer.from(raw, "latin1");
const pathOf = (raw: string): Path => {
  if (!NOT_ASCII.test(raw)) return raw;
  const bytes = bytesOf(raw);
  return isUtf8(bytes) ? bytes.toString() : bytes;
};

/** Git's own test, without its check of what HEAD holds. */
export const looksLikeGitFolder = (folder: Path): boolean => {
  const has = (name: string) => statOf(Buffer.concat([Buffer.from(folder), Buffer.from(`/${name}`)]));
  return Boolean(
    has("HEAD")?.isDirectory() === false && (has("commondir") || (has("objects") && has("refs"))),
  );
};

/** Walks the folders without following a link. It does not look inside settings. */
export function scan(roots: string[], { thorough = false, skip }: ScanOptions): Findings {
  const found: Findings = {
    settings: [],
    dotGits: [],
    gitFolders: [],
    links: [],
    misnamed: [],
    unreadable: [],
  };
  const add = (list: string[], raw: string, entry = "") => {
    const path = pathOf(raw);
    if (typeof path === "string") list.push(path);
    else found.misnamed.push(bytesOf(raw + entry));
  };

  function list(folder: Path): Dirent[] {
    if (thorough && ((statOf(folder)?.mode ?? 0o500) & 0o500) !== 0o500) unlock(folder);
    try {
      return readdirSync(folder, { withFileTypes: true, encoding: "latin1" });
    } catch (error) {
      if (!["ENOENT", "ENOTDIR"].includes(systemCodeOf(error) ?? "")) found.unreadable.push(String(folder));
      return [];
    }
  }

  const pending = roots.map((root) => ({ raw: Buffer.from(root).toString("latin1"), inPackages: false }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { raw, inPackages } = next;
    const folder = pathOf(raw);
    if (skip(String(folder))) continue;
    if (raw.length > MAX_PATH_BYTES) {
      found.misnamed.push(bytesOf(raw));
      continue;
    }
    const entries = list(folder);
    const mayBeGit = entries.some(({ name }) => name.length === 4 && name.toUpperCase() === "HEAD");
    if (mayBeGit && !raw.endsWith("/.git") && looksLikeGitFolder(folder)) {
      add(found.gitFolders, raw, "/HEAD");
      if (!thorough) continue;
    }
    for (const entry of entries) {
      const name = entry.name.toLowerCase();
      const isFolder = entry.isDirectory();
      if (name === ".git") {
        add(found.dotGits, `${raw}/${entry.name}`);
        if (isFolder && thorough) pending.push({ raw: `${raw}/${entry.name}`, inPackages: true });
      } else if (!inPackages && isSettingName(name)) {
        add(found.settings, `${raw}/${entry.name}`);
        const work = isFolder && workFolderIn(name) && `${raw}/${entry.name}/${workFolderIn(name)}`;
        if (work && statOf(pathOf(work))?.isDirectory()) pending.push({ raw: work, inPackages });
      } else if (isFolder) {
        if (thorough || name !== PACKAGES)
          pending.push({ raw: `${raw}/${entry.name}`, inPackages: inPackages || name === PACKAGES });
      } else if (thorough && entry.isSymbolicLink()) add(found.links, `${raw}/${entry.name}`);
    }
  }
  return found;
}

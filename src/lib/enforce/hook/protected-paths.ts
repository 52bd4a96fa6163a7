import { existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, parse, resolve, sep } from "node:path";
import { Refusal, systemCodeOf } from "../../base/errors.ts";
import type { Home } from "../../client/home.ts";
import { readJsonIfPresent } from "../../files/private-files.ts";

/** A path that a tool call names, and what the call does with it. */
export interface PathUse {
  path: string;
  cwd: string;
  /** How many levels below the path the call reads. Absent unless it searches or copies a tree. */
  depth?: number;
  followsLinks?: boolean;
}

export interface Denial {
  path: string;
  reason: string;
}

/** Linux gives up at 40, so a longer chain opens nothing. */
const MAX_LINKS = 64;

/** A search that follows links is walked first, and a larger tree would take too long. */
const MAX_WALKED_ENTRIES = 200_000;

const DATA_FOLDER = "a plane's data folder, which holds its keys and its database";
const SEPARATOR = sep === "/" ? "/" : /[\\/]/;

const MAX_NAME_BYTES = 255;

const cannotResolve = (path: string, cause: string): Refusal =>
  new Refusal(
    "forbidden",
    `Where ${path.slice(0, 200)} leads cannot be checked, because ${cause}. Use another path.`,
  );

/** Undefined for a path that cannot be reached, which the tool, as the same user, cannot reach either. */
function statOf(path: string) {
  try {
    return lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    // Through short links, a tool can open a file whose full path is too long to look up.
    const mayExist =
      systemCodeOf(error) === "ENAMETOOLONG" && Buffer.byteLength(basename(path)) <= MAX_NAME_BYTES;
    if (mayExist && existsSync(dirname(path))) throw cannotResolve(path, "its full path is too long");
    return undefined;
  }
}

/** Node replaces bytes that are not UTF-8, and the name then stands for another file. */
function requireUtf8(name: string, path: string): string {
  if (name.includes("\ufffd")) throw cannotResolve(path, "a name on the way is not valid UTF-8");
  return name;
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** By inode where there is one, so that another letter case or a second mount is still the same file. */
function identityOf(path: string, stat = statOf(path)): string {
  return stat?.ino ? `${stat.dev}:${stat.ino}` : path;
}

/**
 * Resolves a path one name at a time as the kernel does, so `..` after a link leaves the link's
 * target, and the last names need not exist. It yields every place on the way, and the result last.
 */
function* stepsTo(cwd: string, path: string): Generator<{ path: string; identity: string }> {
  const names: string[] = [];
  let current = "";
  const goTo = (target: string) => {
    const { root } = parse(target);
    current = root || current;
    names.push(...target.slice(root.length).split(SEPARATOR).reverse());
  };
  goTo(isAbsolute(path) ? path : cwd + sep + path);
  let links = 0;
  for (let name = names.pop(); name !== undefined && links <= MAX_LINKS; name = names.pop()) {
    const next = join(current, name);
    const stat = statOf(next);
    if (stat?.isSymbolicLink()) {
      links += 1;
      goTo(requireUtf8(readlinkSync(next), next));
    } else {
      current = next;
      yield { path: next, identity: identityOf(next, stat) };
    }
  }
}

export const realPathOf = (cwd: string, path: string): string => [...stepsTo(cwd, path)].at(-1)?.path ?? path;

/** Some tools drop `..` from the text before they open a path, so both readings must be safe. */
export const readingsOf = ({ cwd, path }: PathUse): string[] =>
  path.includes("..") ? [path, resolve(cwd, path)] : [path];

// These names are also in plane-config.ts, which would load the schema library on every call.
const configFileIn = (folder: string): string => join(folder, "plane.json");
const isDataFolder = (folder: string): boolean =>
  existsSync(configFileIn(folder)) &&
  ["seal.key", "identity.key"].some((key) => existsSync(join(folder, key)));

/** The files that no tool call may reach, because they open sealed secrets or hold tokens. */
export class ProtectedPaths {
  /** What each protected place is, by its identity. */
  readonly #places = new Map<string, string>();
  /** For each folder above a protected place, the nearest one and how far down it is. */
  readonly #ancestors = new Map<string, { place: string; distance: number }>();

  constructor(home: Home) {
    this.#add(home.folder, "Outturn's home, which holds keys and tokens");
    for (const folder of home.dataFolders().filter(isDataFolder)) {
      this.#add(folder, DATA_FOLDER);
      const tlsKey = readJsonIfPresent<{ tls_key?: string }>(configFileIn(folder))?.tls_key;
      if (tlsKey) this.#add(resolve(folder, tlsKey), "a plane's TLS key");
    }
    this.#add("/proc", "the system's view of running programs, with their memory and environment");
  }

  /** Undefined if the use reaches nothing that is protected. */
  denialOf(use: PathUse): Denial | undefined {
    for (const path of readingsOf(use)) {
      const reason = this.#check({ ...use, path }) ?? this.#checkLinksBelow({ ...use, path });
      if (reason) return { path: resolve(use.cwd, use.path), reason };
    }
    return undefined;
  }

  #add(given: string, description: string): void {
    const path = realPathOf(sep, given);
    const place = `${path} is ${description}`;
    this.#places.set(identityOf(path), place);
    for (let [folder, distance] = [path, 1]; folder !== dirname(folder); distance += 1) {
      folder = dirname(folder);
      const identity = identityOf(folder);
      if (distance < (this.#ancestors.get(identity)?.distance ?? Number.POSITIVE_INFINITY))
        this.#ancestors.set(identity, { place, distance });
    }
  }

  #check({ cwd, path, depth = 0 }: PathUse): string | undefined {
    let last = "";
    // Every step counts: a link under /proc leads elsewhere for the tool than it does for the hook.
    for (const step of stepsTo(cwd, path)) {
      const place =
        this.#places.get(step.identity) ?? (isDataFolder(step.path) && `${step.path} is ${DATA_FOLDER}`);
      if (place) return `${place}. No tool call may use it. If you need something from it, ask a person.`;
      last = step.identity;
    }
    const below = this.#ancestors.get(last);
    if (!below || depth <= below.distance) return undefined;
    return `${below.place}, and this call would descend into it. Name a narrower folder.`;
  }

  #checkLinksBelow({ cwd, path, depth = 0, followsLinks }: PathUse): string | undefined {
    if (!followsLinks || depth === 0) return undefined;
    const folders = new Set([realPathOf(cwd, path)]);
    let count = 0;
    for (const folder of folders) {
      for (const entry of entriesOf(folder)) {
        if (++count > MAX_WALKED_ENTRIES)
          return "It holds too many files to check where their links lead. Do not follow links, or name a narrower folder.";
        if (entry.isFile()) continue;
        const child = join(folder, requireUtf8(entry.name, folder));
        if (entry.isDirectory()) folders.add(child);
        if (!entry.isSymbolicLink()) continue;
        const reason = this.#check({ cwd, path: child, depth });
        if (reason) return `The call would follow the link ${child}. ${reason}`;
        folders.add(realPathOf(cwd, child));
      }
    }
    return undefined;
  }
}
